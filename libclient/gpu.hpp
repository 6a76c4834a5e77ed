#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace ringfeed::client {

/// A point in the work of every stream of this process. Safe to drop on any thread, also during a graph capture.
class Fence {
 public:
  virtual ~Fence() = default;

  /// Whether all work that was queued before the fence is done. It never waits, and leaves a graph capture alone.
  virtual bool has_passed() const = 0;
  virtual void wait() const = 0;
};

/// All that pinning asks of the GPUs that this process uses.
class Gpu {
 public:
  virtual ~Gpu() = default;

  /// Pins `memory` until the result is dropped, by when no copy from it may be in flight.
  /// Null if no GPU is in use yet. Throws an Error if it fails.
  virtual std::shared_ptr<void> pin(std::span<std::byte> memory) = 0;
  /// It does not wait, but breaks any graph capture in progress. Null if it fails.
  virtual std::shared_ptr<const Fence> fence() = 0;
};

}  // namespace ringfeed::client
