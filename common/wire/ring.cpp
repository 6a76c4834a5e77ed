#include "wire/ring.hpp"

#include <sys/mman.h>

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
  return allocate_memory("ringfeed-ring", bytes_for(slots, slot_bytes));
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

std::uint32_t Ring::filled_slots() const {
  std::uint32_t count = 0;
  for (std::uint32_t number = 0; number < slots_; ++number) count += slot(number).state == SlotState::filled ? 1 : 0;
  return count;
}

void Ring::close() const {
  header().closed = 1;
  header().filled.post();
}

bool Ring::lock_in_memory() const { return ::mlock(mapping_.get(), bytes()) == 0; }

}  // namespace ringfeed::wire
