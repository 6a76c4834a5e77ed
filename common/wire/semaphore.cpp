#include "wire/semaphore.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace ringfeed::wire {

void Semaphore::post() {
  count_.fetch_add(1);
  if (sleeping_.load() != 0) ::syscall(SYS_futex, &count_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void Semaphore::wait(std::chrono::milliseconds limit) {
  if (count_.exchange(0) != 0) return;
  const timespec timeout{.tv_sec = limit.count() / 1000, .tv_nsec = limit.count() % 1000 * 1'000'000};
  sleeping_.store(1);
  ::syscall(SYS_futex, &count_, FUTEX_WAIT, 0, &timeout, nullptr, 0);
  sleeping_.store(0);
  count_.exchange(0);
}

}  // namespace ringfeed::wire
