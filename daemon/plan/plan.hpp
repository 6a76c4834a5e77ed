#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "plan/dealing.hpp"
#include "plan/draft.hpp"
#include "spec/batching.hpp"

namespace ringfeed::plan {

/// The size of one rank's epoch.
struct Length {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
};

/// Where in its epoch a draft begins. Only that of a sampler which is read in pieces begins later than 0.
struct Origin {
  std::int64_t step = 0;
  std::int64_t position = 0;
};

/// One batch's samples.
struct Draws {
  std::int64_t first_position = 0;  ///< In the global order.
  std::vector<std::int64_t> indices;
};

/// One rank's batches of a draft. Any number of threads may read it at once.
class Plan {
 public:
  Plan(std::shared_ptr<const Draft> draft, Dice dice, const spec::Batching& batching, Origin origin = {});

  Length length() const { return length_; }
  std::int64_t end_step() const { return origin_.step + length_.steps; }
  /// The most samples in one batch.
  std::int64_t widest() const { return widest_; }

  const Odds& odds() const { return draft_->order->odds; }

  Draws batch(std::int64_t step) const;

  /// What to try in place of a bad sample. It comes from the epoch's own order, so it follows the weights and stays
  /// within the sampler's part of the dataset. Where the sampler cuts batches, the sample's own is tried first.
  std::int64_t substitute(std::int64_t step, std::int64_t position, int attempt) const;

 private:
  /// `count` entries of the order from `first` on, which go round within `within`.
  struct Slice {
    Share within;
    std::int64_t first = 0;
    std::int64_t count = 0;
    std::int64_t position = 0;
  };

  void slice_at_ends(const spec::Batching& batching);
  Slice slice(std::int64_t step) const;

  std::shared_ptr<const Draft> draft_;
  Dice dice_;
  Origin origin_;
  std::int64_t batch_size_;
  Length length_;
  std::int64_t widest_ = 0;
  std::optional<Dealing> dealing_;  // Either this, or the slices.
  std::vector<Slice> slices_;
};

}  // namespace ringfeed::plan
