#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ringfeed/samplers.hpp"
#include "spec/random.hpp"

namespace ringfeed::plan {

/// How many times as often a sample is drawn as it would be if all were equally likely. Null if they are.
using Odds = std::function<double(std::int64_t index)>;

/// An epoch's sample indices, by position. Any number of threads may read it at once.
class Order {
 public:
  explicit Order(std::int64_t size) : size_(size) {}
  virtual ~Order() = default;

  std::int64_t size() const { return size_; }

  /// Fills `out` with the indices from position `first` on, all of which must exist.
  virtual void read(std::int64_t first, std::span<std::int64_t> out) const = 0;

  /// A copy refers to the weights, but not to the order.
  Odds odds;

 private:
  std::int64_t size_;
};

/// Where an order's random numbers come from.
struct Dice {
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  std::uint64_t owner = 0;  ///< 0 for an order that all ranks share, else the rank plus one.

  spec::Random at(std::uint64_t position, spec::Purpose purpose = spec::Purpose::order) const {
    return {seed, static_cast<std::uint64_t>(epoch), purpose, position, owner};
  }
};

// Making an order takes one pass over the weights at most. Draws are made as they are read.

std::unique_ptr<Order> sequential_order(std::int64_t samples);
/// The first `draws` of a uniformly random permutation.
std::unique_ptr<Order> shuffled_order(std::int64_t samples, std::int64_t draws, Dice dice);
std::unique_ptr<Order> listed_order(std::shared_ptr<const std::vector<std::uint32_t>> indices);
/// `weights` must outlive the order. Empty weights are uniform.
std::unique_ptr<Order> weighted_order(const Weighted& sampler, std::span<const double> weights, std::int64_t samples,
                                      std::int64_t draws, Dice dice);

}  // namespace ringfeed::plan
