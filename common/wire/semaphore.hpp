#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ringfeed::wire {

/// A semaphore for one waiting thread, which lives in shared memory and has no name. All zeros is its initial state.
///
/// A counter and a futex, not sem_t: glibc aborts or blocks on a sem_t that the other process has overwritten.
/// Here any bytes are a valid state, and the worst that they cause is a wait that ends early or at its limit.
class alignas(64) Semaphore {
 public:
  void post();
  /// Counts for as many posts as anyone waits for.
  void post_urgently();

  /// Takes all posts so far. With fewer than `posts`, sleeps until there are that many, a signal arrives, or `limit`
  /// has passed.
  void wait(std::chrono::milliseconds limit, std::uint32_t posts = 1);

 private:
  void add(std::uint32_t posts);

  std::atomic<std::uint32_t> count_;
  std::atomic<std::uint32_t> awaited_;  // The count that the sleeper waits for, or 0.
};

}  // namespace ringfeed::wire
