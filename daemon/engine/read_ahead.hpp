#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "engine/filling.hpp"
#include "engine/pool.hpp"

namespace ringfeed::engine {

/// Takes one loader's batches to the workers. While its storage is slow, threads of its own first fetch each batch's
/// files, many at a time, so that the waits overlap and hold no worker. Otherwise it has no threads.
/// Only the feed's thread uses it.
class ReadAhead {
 public:
  ReadAhead(Pool& workers, std::uint32_t slots) : workers_(workers), slots_(slots) {}

  /// `stalled` says whether drawing the batch has had to wait for storage, and `stalls` how many reads of earlier
  /// batches have since the last call.
  void submit(const std::shared_ptr<Filling>& filling, bool stalled, std::size_t stalls);

 private:
  class Fetch;

  Pool& workers_;
  const std::shared_ptr<Pool::Lane> lane_ = std::make_shared<Pool::Lane>();
  const std::uint32_t slots_;
  std::uint32_t wary_for_ = 0;  // How many more batches are fetched ahead if nothing stalls again.
  std::atomic<int> fetching_ = 0;
  const std::shared_ptr<Pool::Lane> readers_lane_ = std::make_shared<Pool::Lane>();
  std::optional<Pool> readers_;
};

}  // namespace ringfeed::engine
