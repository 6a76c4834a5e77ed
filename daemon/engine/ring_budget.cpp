#include "engine/ring_budget.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ringfeed/error.hpp"

namespace ringfeed::engine {
namespace {

constexpr std::uint32_t min_slots = 2;

/// A training loop holds two batches at a time. The other slots keep the workers busy and absorb slow samples.
std::uint32_t wanted_slots(std::size_t slot_bytes, std::int64_t samples, int workers, bool deep) {
  const std::size_t room = deep ? 64 << 20 : 16 << 20;
  // Tiny batches go so fast that the feed must be woken for many at a time.
  const auto by_size = slot_bytes <= 64 << 10 ? 32 : std::clamp<std::size_t>(room / slot_bytes, 6, 16);
  const auto by_workers = static_cast<std::size_t>(4 + 2 * std::int64_t{workers} / std::max<std::int64_t>(samples, 1));
  return static_cast<std::uint32_t>(std::max(by_size, by_workers));
}

}  // namespace

std::shared_ptr<const RingGrant> RingBudget::grant(std::size_t slot_bytes, std::int64_t samples, int workers,
                                                   bool deep) {
  auto slots =
      settings_.slots ? static_cast<std::uint32_t>(*settings_.slots) : wanted_slots(slot_bytes, samples, workers, deep);
  // Clamped far above any memory, so that the product cannot wrap around.
  const auto bytes = [&] { return wire::Ring::bytes_for(slots, std::min(slot_bytes, std::size_t{1} << 48)); };

  std::unique_lock lock(mutex_);
  const auto free = settings_.bytes - bytes_;
  // Unless its depth is set, a ring leaves most of what is free to the ranks that come after it.
  while (slots > min_slots && bytes() > (settings_.slots ? free : free / 4)) --slots;
  if (bytes() > free) {
    throw DaemonError(
        fmt::format("a ring of {} batches needs {} bytes, and {} of the daemon's {} are free. "
                    "Lower batch_size, or raise rings.memory in the daemon's config.",
                    slots, bytes(), free, settings_.bytes));
  }
  bytes_ += bytes();
  const auto id = ++last_id_;
  lock.unlock();

  const std::shared_ptr<void> charge(nullptr, [this, charged = bytes()](void*) {
    const std::scoped_lock refund_lock(mutex_);
    bytes_ -= charged;
  });
  const auto memory = wire::Ring::allocate(slots, slot_bytes);
  const wire::Ring ring(memory, slots, slot_bytes);
  const auto charged = std::make_shared<std::pair<std::shared_ptr<void>, RingGrant>>(
      charge, RingGrant{id, memory, ring, settings_.lock && ring.lock_in_memory()});
  return {charged, &charged->second};
}

std::size_t RingBudget::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace ringfeed::engine
