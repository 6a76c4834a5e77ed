#include "plan/weight_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ringfeed/error.hpp"
#include "spec/weights.hpp"

namespace ringfeed::plan {
namespace {

/// The place at which the shares have used `rest` up. If rounding leaves some, the last whose share is above zero.
template <class Share>
std::size_t place_of(double rest, std::size_t count, Share share) {
  for (std::size_t place = 0; place < count; ++place) {
    rest -= share(place);
    if (rest < 0) return place;
  }
  while (count > 1 && !(share(count - 1) > 0)) --count;
  return count - 1;
}

}  // namespace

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

void WeightTree::prefetch(std::size_t number) const {
  const auto weights = block(number);
  for (std::size_t i = 0; i < weights.size(); i += 8) __builtin_prefetch(&weights[i]);
  __builtin_prefetch(&taken_[number]);
}

std::size_t WeightTree::pick(Spot spot) const {
  const auto weights = block(spot.block);
  return spot.block * block_size +
         place_of(spot.rest, weights.size(), [&](std::size_t i) { return weights[i] * scale_ + lift_; });
}

/// As `locate`, but along a known path no step has to wait for the comparison before it.
WeightTree::Spot WeightTree::confirm(double where, std::size_t guess) const {
  auto rest = where * sums_[1];
  int strays = 0;
  for (auto level = std::countr_zero(first_leaf_); level-- > 0;) {
    const auto child = (first_leaf_ + guess) >> level;
    const auto right = static_cast<int>(child % 2);
    strays |= right ^ goes_right(child / 2, rest);
    rest -= sums_[child - right] * right;
  }
  return strays == 0 ? Spot{guess, rest} : locate(std::array{where}).front();
}

std::size_t WeightTree::take(double where, std::size_t guess) {
  if (!(sums_[1] > 0)) throw ArgumentError("Weighted: the weights that are left are too small beside the others.");
  const auto [number, rest] = confirm(where, guess);
  const auto weights = block(number);
  std::array<double, block_size> left;
  for (std::size_t i = 0; i < weights.size(); ++i) left[i] = weights[i] * scale_ + lift_;
  for (auto gone = taken_[number]; gone != 0; gone &= gone - 1) left[std::countr_zero(gone)] = 0;
  const auto place = place_of(rest, weights.size(), [&](std::size_t i) { return left[i]; });
  taken_[number] |= std::uint64_t{1} << place;
  left[place] = 0;

  // Summed anew, since subtracting would lose small weights beside a large one.
  auto node = first_leaf_ + number;
  auto sum = sums_[node] = spec::sum_of({left.data(), weights.size()});
  for (; node > 1; node /= 2) sums_[node / 2] = sum += sums_[node ^ 1];
  return number * block_size + place;
}

}  // namespace ringfeed::plan
