#include "plan/dealing.hpp"

#include <algorithm>

namespace ringfeed::plan {

Dealing::Dealing(std::int64_t draws, const spec::Batching& batching)
    : batching_(batching), whole_steps_(draws / (batching.batch_size * batching.world_size)) {
  if (batching.drop_last) return;
  const std::int64_t ranks = batching.world_size;
  const std::int64_t rank = batching.rank;
  const auto first = whole_steps_ * batching.batch_size * ranks;
  const auto left = draws - first;
  if (batching.even) {
    const auto each = (left + ranks - 1) / ranks;
    tail_ = {first + rank * each, each};
  } else {
    tail_ = {first + rank * (left / ranks) + std::min(rank, left % ranks),
             left / ranks + (rank < left % ranks ? 1 : 0)};
  }
}

Share Dealing::share(std::int64_t step) const {
  if (step == whole_steps_) return tail_;
  return {(step * batching_.world_size + batching_.rank) * batching_.batch_size, batching_.batch_size};
}

}  // namespace ringfeed::plan
