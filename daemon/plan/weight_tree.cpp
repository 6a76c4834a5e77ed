#include "plan/weight_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ringfeed/error.hpp"
#include "spec/weights.hpp"

namespace ringfeed::plan {

WeightTree::WeightTree(std::span<const double> weights, double floor)
    : weights_(weights),
      taken_((weights.size() + block_size - 1) / block_size),
      first_leaf_(std::bit_ceil(taken_.size())),
      sums_(2 * first_leaf_) {
  auto total = sum_blocks();
  if (!std::isfinite(total)) spec::check_weights("Weighted", weights);
  if (total > 0x1p900 || total < 0x1p-900) {
    scale_ = total > 1 ? 0x1p-128 : 0x1p900;
    total = sum_blocks();
  }
  lift_ = floor / (1 - floor) * total / static_cast<double>(weights.size());
  for (std::size_t number = 0; number < taken_.size(); ++number) {
    sums_[first_leaf_ + number] += lift_ * static_cast<double>(block(number).size());
  }
  for (auto node = first_leaf_ - 1; node >= 1; --node) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
}

double WeightTree::sum_blocks() {
  double total = 0;
  positive_ = 0;
  for (std::size_t number = 0; number < taken_.size(); ++number) {
    total += sums_[first_leaf_ + number] = spec::sum_of(block(number), scale_);
    positive_ += spec::count_positive(block(number));
  }
  return total;
}

std::span<const double> WeightTree::block(std::size_t number) const {
  const auto first = number * block_size;
  return weights_.subspan(first, std::min(block_size, weights_.size() - first));
}

double WeightTree::weight(std::size_t index) const {
  const auto left = ~taken_[index / block_size] >> index % block_size & 1;
  return (weights_[index] * scale_ + lift_) * static_cast<double>(left);
}

std::size_t WeightTree::pick(double where) const {
  if (!(sums_[1] > 0)) throw ArgumentError("Weighted: the weights that are left are too small beside the others.");
  auto rest = where * sums_[1];
  std::size_t node = 1;
  while (node < first_leaf_) {
    const auto left = sums_[2 * node];
    const bool right = rest >= left && sums_[2 * node + 1] > 0;
    rest -= right ? left : 0;
    node = 2 * node + (right ? 1 : 0);
  }
  const auto first = (node - first_leaf_) * block_size;
  auto picked = first;
  for (auto index = first, end = first + block(node - first_leaf_).size(); index < end && rest >= 0; ++index) {
    const auto share = weight(index);
    picked = share > 0 ? index : picked;
    rest -= share;
  }
  return picked;
}

std::size_t WeightTree::take(double where) {
  const auto index = pick(where);
  const auto number = index / block_size;
  taken_[number] |= std::uint64_t{1} << index % block_size;

  // Summed anew, since subtracting would lose small weights beside a large one.
  double left[block_size];
  const auto count = block(number).size();
  for (std::size_t i = 0; i < count; ++i) left[i] = weight(number * block_size + i);
  auto node = first_leaf_ + number;
  sums_[node] = spec::sum_of({left, count});
  while ((node /= 2) >= 1) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  return index;
}

}  // namespace ringfeed::plan
