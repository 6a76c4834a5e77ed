#include "wire/semaphore.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace ringfeed::wire {

void Semaphore::add(std::uint32_t posts) {
  const auto before = count_.fetch_add(posts);
  const auto awaited = awaited_.load();
  if (before < awaited && awaited - before <= posts)
    ::syscall(SYS_futex, &count_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void Semaphore::post() { add(1); }

void Semaphore::post_urgently() { add(1 << 12); }

void Semaphore::wait(std::chrono::milliseconds limit, std::uint32_t posts) {
  const timespec timeout{.tv_sec = limit.count() / 1000, .tv_nsec = limit.count() % 1000 * 1'000'000};
  awaited_.store(posts);
  if (const auto count = count_.load(); count < posts)
    ::syscall(SYS_futex, &count_, FUTEX_WAIT, count, &timeout, nullptr, 0);
  awaited_.store(0);
  count_.exchange(0);
}

}  // namespace ringfeed::wire
