#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ringfeed/datasets.hpp"
#include "ringfeed/samplers.hpp"
#include "ringfeed/store.hpp"

// The CMake target sets this to the program that was installed with the library.
#ifndef RINGFEED_PROGRAM
#define RINGFEED_PROGRAM "ringfeed"
#endif

namespace ringfeed {

using Seconds = std::chrono::duration<double>;

enum class OnError {
  raise,  ///< The batch that holds a bad sample is a DataError.
  skip,   ///< Another sample of the epoch takes its place, the same one in every run.
};

/// How a client reaches the daemon, and what it does while it waits.
struct ClientOptions {
  std::string socket;                      ///< Default: RINGFEED_SOCKET, the user's service, or a private daemon.
  std::string program = RINGFEED_PROGRAM;  ///< What to start as a private daemon.
  std::function<void()> on_wait;           ///< Called ten times a second during a wait. Throwing ends the wait.
  std::function<void(const std::string&)> on_warning;  ///< Default: print to stderr.
  /// Asked before `next()` or `close()` fences the GPU's streams, which would break a CUDA graph capture in progress on
  /// any thread. Until a fence, pinned batches that were dropped keep their slots. Default: whether the loader pins.
  std::function<bool()> may_fence;
};

struct Options {
  Dataset dataset;
  std::int64_t batch_size = 1;  ///< Per rank.
  Sampler sampler;
  bool drop_last = false;

  /// Whether one global order is dealt out to the ranks. Default: yes for Weighted, Balanced, Grouped and Bucketed.
  std::optional<bool> distributed;
  std::optional<int> rank;        ///< Default: from torchrun's or Slurm's variables, else 0.
  std::optional<int> world_size;  ///< Default: likewise, else 1.
  std::string job;                ///< Tells this job's ranks from those of the user's other jobs.
  std::string name;               ///< Tells this loader from the job's others. Default: the order of first use.
  std::shared_ptr<Store> store;   ///< Identifies the job, and lets it span several nodes.

  std::optional<std::uint64_t> seed;  ///< The same on all ranks of a distributed loader. Default: `default_seed`.
  /// May differ between ranks: a distributed loader takes rank 0's. Default: random.
  std::optional<std::uint64_t> default_seed;
  bool even = true;  ///< Pad the last step so that all ranks get equally many batches. False: each sample once.
  OnError on_error = OnError::raise;
  bool cache = true;  ///< False: the daemon keeps nothing decoded of this dataset beyond the batches in flight.
  /// False: the samples of a batch may differ in shape, dtype and number of fields. The batch then has two fields: a
  /// flat uint8 array, and an int64 table with a row for each field of each sample, in their order. Its 13 columns are
  /// the sample's place in the batch, the field's offset in the flat array (a multiple of 64), its DType, whether it is
  /// channels-last, its number of axes, and their extents.
  bool stack = true;
  /// Registers the ring with CUDA once the process uses a GPU. A field may be dropped right after an asynchronous copy
  /// from it was queued, on any stream.
  bool pin_memory = false;
  /// The longest wait for other ranks or for a batch. Default: 10 minutes for ranks, and no limit for a batch.
  std::optional<Seconds> timeout;
  ClientOptions client;
};

}  // namespace ringfeed
