#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ringfeed::plan {

/// Picks samples by weight in logarithmic time, after one pass over the weights, which it does not copy.
/// It is a binary tree of sums over blocks of 64 samples. A weight of zero is never picked, whatever the rounding.
class WeightTree {
 public:
  /// `floor`, below 1, is the share of the total that is spread evenly. Throws ArgumentError for a bad weight.
  WeightTree(std::span<const double> weights, double floor);

  /// How many of the given weights are above zero.
  std::int64_t positive() const { return positive_; }

  /// A function that gives a sample's share of the total, before any is taken.
  auto shares() const {
    return [weights = weights_, scale = scale_, lift = lift_, total = sums_[1]](std::int64_t index) {
      return (weights[static_cast<std::size_t>(index)] * scale + lift) / total;
    };
  }

  /// The sample at the fraction `where`, from 0 to 1, of the remaining weight.
  std::size_t pick(double where) const;
  /// Picks a sample and removes it.
  std::size_t take(double where);

 private:
  static constexpr std::size_t block_size = 64;

  std::span<const double> block(std::size_t number) const;
  double weight(std::size_t index) const;
  double sum_blocks();

  std::span<const double> weights_;
  double scale_ = 1;  // A sample counts for its weight times scale_, plus lift_.
  double lift_ = 0;
  std::int64_t positive_ = 0;
  std::vector<std::uint64_t> taken_;  // A bit per sample.
  std::size_t first_leaf_;
  std::vector<double> sums_;  // The root is 1, and the children of n are 2n and 2n + 1.
};

}  // namespace ringfeed::plan
