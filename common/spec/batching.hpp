#pragma once

#include <cstdint>

namespace ringfeed::spec {

/// How an epoch's order is cut into batches and dealt out. A loader that is not distributed is rank 0 of 1.
struct Batching {
  std::int64_t batch_size = 1;
  bool drop_last = false;
  bool even = true;
  int rank = 0;
  int world_size = 1;

  bool operator==(const Batching&) const = default;
};

}  // namespace ringfeed::spec
