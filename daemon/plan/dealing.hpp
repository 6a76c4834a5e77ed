#pragma once

#include <cstdint>

#include "spec/batching.hpp"

namespace ringfeed::plan {

/// A run of positions in the global order. Those past its end are padding, and start over at its beginning.
struct Share {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// For dealing out ready-made batches, each of which counts as one draw.
inline spec::Batching one_at_a_time(spec::Batching batching) {
  batching.batch_size = 1;
  return batching;
}

/// One rank's part of an order. Each step takes the next global batch, and gives its pieces to the ranks in turn.
class Dealing {
 public:
  Dealing(std::int64_t draws, const spec::Batching& batching);

  std::int64_t steps() const { return whole_steps_ + (tail_.count > 0 ? 1 : 0); }
  std::int64_t samples() const { return whole_steps_ * batching_.batch_size + tail_.count; }

  /// `step` must be below `steps()`.
  Share share(std::int64_t step) const;

 private:
  spec::Batching batching_;
  std::int64_t whole_steps_;
  Share tail_;
};

}  // namespace ringfeed::plan
