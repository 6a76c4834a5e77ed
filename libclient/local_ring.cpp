#include "client/local_ring.hpp"

#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

namespace ringfeed::client {

LocalRing::LocalRing(std::uint32_t slots, std::size_t slot_bytes)
    : memory_(wire::Ring::allocate(slots, slot_bytes)), lender_({memory_, slots, slot_bytes}, 1), mapped_(slots) {}

LocalRing::LocalRing(const wire::Fd& memory, std::uint32_t slots, std::size_t slot_bytes)
    : lender_({memory, slots, slot_bytes}, 0), mapped_(slots) {}

std::optional<Lease> LocalRing::reserve() const {
  lender_.collect();
  for (std::uint32_t slot = 0; slot < ring().slots(); ++slot) {
    if (ring().slot(slot).state == wire::SlotState::free) return lender_.lease(slot);
  }
  return {};
}

std::span<std::byte> LocalRing::open(std::uint32_t slot) {
  const bool mapped = mapped_.at(slot);
  const auto data = ring().data(slot);
  // For reading, which maps shared memory many pages at a time, and writable all the same.
  if (!mapped) ::madvise(data.data(), data.size(), MADV_POPULATE_READ);
  mapped_[slot] = true;
  return data;
}

void become_worker(int trainer) {
  // Otherwise malloc gives large samples' pages back after each batch, and the kernel clears them for the next.
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);

  // Not PR_SET_PDEATHSIG, which watches the thread that forked, and under forkserver another process.
  std::thread([trainer] {
    pollfd watched{.fd = static_cast<int>(::syscall(SYS_pidfd_open, trainer, 0)), .events = POLLIN, .revents = 0};
    while (::kill(trainer, 0) == 0 && ::poll(&watched, 1, 500) <= 0) {
    }
    ::kill(::getpid(), SIGKILL);
  }).detach();
}

}  // namespace ringfeed::client
