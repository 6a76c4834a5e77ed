#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "client/gpu.hpp"

namespace ringfeed::client {

/// Keeps dropped slots of pinned rings, and so the rings too, until no copy from them can be in flight.
///
/// torch records no event for a copy out of memory that it did not allocate. So a slot waits for a fence over all
/// streams. That cannot be set where the slot is dropped, since a destructor may run during a graph capture.
/// Safe on any thread.
class Pinner {
 public:
  explicit Pinner(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}
  /// The one for CUDA. All loaders share it, so that each one frees what dropped ones have left.
  static const std::shared_ptr<Pinner>& of_process();

  Gpu& gpu() const { return *gpu_; }

  /// Keeps `claim` until a fence that is set after this call has passed. It makes no call to the GPU.
  void hold(std::shared_ptr<void> claim);
  bool holds_any();
  /// Sets a fence for the claims that have none yet, and collects. Not during a graph capture.
  void fence();
  /// Drops the claims whose fences have passed, without waiting.
  void collect();
  /// Sets a fence, waits for it, and collects.
  void drain();

 private:
  struct Fenced {
    std::shared_ptr<const Fence> fence;
    std::vector<std::shared_ptr<void>> claims;
  };

  const std::shared_ptr<Gpu> gpu_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> unfenced_;
  std::deque<Fenced> fenced_;
};

}  // namespace ringfeed::client
