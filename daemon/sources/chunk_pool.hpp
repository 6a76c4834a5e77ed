#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "cache/cache.hpp"
#include "cache/shared.hpp"
#include "sources/limits.hpp"

namespace ringfeed::sources {

class ChunkTable;
class Mapping;

/// What all open arrays share. Every member is safe on any thread.
struct ChunkPool {
  cache::Cache& cache;
  const Limits limits;
  cache::Shared<ChunkTable> tables;
  cache::Shared<Mapping> mappings;
  /// Goes up when an epoch starts or a dataset is opened. A file is checked for changes once in a round, on first use.
  std::atomic<std::uint64_t> round = 1;
  /// The size of the chunks that batches in flight have claimed.
  std::atomic<std::size_t> claimed_bytes = 0;
};

}  // namespace ringfeed::sources
