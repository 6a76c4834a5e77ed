#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plan/dealing.hpp"
#include "plan/order.hpp"
#include "ringfeed/samplers.hpp"
#include "spec/batching.hpp"

namespace ringfeed::plan {

/// What decides a rank's batches, apart from seed, epoch and weights.
struct Recipe {
  Sampler sampler;
  std::int64_t dataset_size = 0;
  spec::Batching batching;
};

/// The size of one rank's epoch.
struct Length {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
};

/// Throws ArgumentError if the sampler does not fit the dataset.
Length measure(const Recipe& recipe);

/// How many draws the recipe's order has.
std::int64_t order_size(const Recipe& recipe);

/// The dice of this rank's order. Ranks with equal dice can share one order.
Dice dice_for(const Recipe& recipe, std::uint64_t seed, std::int64_t epoch);

/// `weights` must outlive the order.
std::unique_ptr<Order> make_order(const Recipe& recipe, Dice dice, std::span<const double> weights);

/// One batch's samples.
struct Draws {
  std::int64_t first_position = 0;  ///< In the global order.
  std::vector<std::int64_t> indices;
};

/// One rank's batches of one epoch. Any number of threads may read it at once.
class Plan {
 public:
  Plan(const Recipe& recipe, Dice dice, std::shared_ptr<const Order> order);

  std::int64_t steps() const { return dealing_.steps(); }
  /// The most samples in one batch.
  std::int64_t widest() const;

  Draws batch(std::int64_t step) const;

  /// What to try in place of a bad sample. It comes from the epoch's own order, so it follows the weights and
  /// stays within the sampler's part of the dataset.
  std::int64_t substitute(std::int64_t position, int attempt) const;

 private:
  std::int64_t batch_size_;
  Dealing dealing_;
  Dice dice_;
  std::shared_ptr<const Order> order_;
};

}  // namespace ringfeed::plan
