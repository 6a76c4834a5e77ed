#pragma once

#include <array>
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

  /// A place among the remaining weight: a block, and how far into its weight.
  struct Spot {
    std::size_t block;
    double rest;
  };

  /// The spots at the fractions `wheres`, from 0 to 1. Several at once wait for memory together.
  template <std::size_t Count>
  std::array<Spot, Count> locate(const std::array<double, Count>& wheres) const {
    std::array<Spot, Count> spots;
    for (std::size_t i = 0; i < Count; ++i) spots[i] = {1, wheres[i] * sums_[1]};
    for (auto width = first_leaf_; width > 1; width /= 2) {
      for (auto& [node, rest] : spots) {
        const auto right = goes_right(node, rest);
        rest -= sums_[2 * node] * right;
        node = 2 * node + right;
      }
    }
    for (auto& spot : spots) spot.block -= first_leaf_;
    return spots;
  }

  /// The sample at a spot, for a tree from which none has been taken.
  std::size_t pick(Spot spot) const;
  /// Removes the sample at the fraction `where` of the remaining weight. It is quicker if that lies in block `guess`.
  std::size_t take(double where, std::size_t guess);
  /// Asks memory for a block.
  void prefetch(std::size_t number) const;

 private:
  static constexpr std::size_t block_size = 64;

  std::span<const double> block(std::size_t number) const;
  int goes_right(std::size_t node, double rest) const {
    return static_cast<int>(rest >= sums_[2 * node]) & static_cast<int>(sums_[2 * node + 1] > 0);
  }
  Spot confirm(double where, std::size_t guess) const;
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
