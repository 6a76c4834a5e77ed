#include "wire/ring.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>

#include "ringfeed/error.hpp"
#include "wire/memory.hpp"

namespace ringfeed::wire {
namespace {

constexpr std::size_t whole_pages(std::size_t bytes) { return (bytes + 4095) / 4096 * 4096; }

}  // namespace

std::size_t Ring::bytes_for(std::uint32_t slots, std::size_t slot_bytes) {
  return whole_pages(sizeof(RingHeader) + slots * sizeof(SlotHeader)) + slots * whole_pages(slot_bytes);
}

Fd Ring::allocate(std::uint32_t slots, std::size_t slot_bytes) {
  auto memory = create_memory("ringfeed-ring");
  const auto bytes = bytes_for(slots, slot_bytes);
  // Now, as an error: a page that could not be had later would be a SIGBUS.
  while (::fallocate(memory.get(), 0, 0, static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) fail(fmt::format("allocate a ring of {} bytes", bytes));
  }
  seal(memory, true);
  return memory;
}

Ring::Ring(const Fd& memory, std::uint32_t slots, std::size_t slot_bytes) : slots_(slots), slot_bytes_(slot_bytes) {
  if (sealed_size(memory, true) != bytes()) throw DaemonError("the ring is not of the size announced");
  mapping_ = map(memory, bytes(), true);
}

RingHeader& Ring::header() const { return *reinterpret_cast<RingHeader*>(mapping_.get()); }

SlotHeader& Ring::slot(std::uint32_t slot) const {
  return reinterpret_cast<SlotHeader*>(mapping_.get() + sizeof(RingHeader))[slot];
}

std::span<std::byte> Ring::data(std::uint32_t slot) const {
  return {mapping_.get() + bytes_for(slots_, 0) + slot * whole_pages(slot_bytes_), slot_bytes_};
}

void Ring::close() const {
  header().closed = 1;
  header().filled.post();
}

bool Ring::lock_in_memory() const { return ::mlock(mapping_.get(), bytes()) == 0; }

}  // namespace ringfeed::wire
