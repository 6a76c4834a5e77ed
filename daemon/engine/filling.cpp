#include "engine/filling.hpp"

#include <algorithm>
#include <utility>

#include "sources/stalls.hpp"

namespace ringfeed::engine {

Filling::Filling(wire::Ring ring, std::uint32_t slot, std::shared_ptr<Run> run, std::int64_t step)
    : ring_(std::move(ring)),
      slot_(slot),
      run_(std::move(run)),
      step_(step),
      speculative_(run_->urgency == Urgency::speculative),
      assembly_(run_->course, step, speculative_),
      items_(slot_is_too_small() ? 0 : assembly_.work()),
      left_(items_) {
  ring_.slot(slot_).state = wire::SlotState::filling;
}

template <class Work>
void Filling::unless_cancelled(Work work) {
  if (urgency() == Urgency::cancelled) return;
  const auto before = sources::stalls();
  work();
  if (const auto stalls = sources::stalls() - before; stalls > 0) run_->findings->stalls += stalls;
}

void Filling::fetch(std::size_t first, std::size_t count, std::size_t max_bytes) noexcept {
  unless_cancelled([&] { assembly_.fetch(first, count, max_bytes); });
}

void Filling::run(std::size_t first, std::size_t count) noexcept {
  if (count > 0) unless_cancelled([&] { assembly_.fill(first, count, ring_.data(slot_)); });
  if (left_.fetch_sub(count) > count) return;
  if (!speculative_) return deliver();
  phase_ = Phase::held;
  ring_.header().freed.post();
}

void Filling::deliver() {
  auto& slot = ring_.slot(slot_);
  const bool wanted = urgency() != Urgency::cancelled;
  if (wanted) {
    slot.label = assembly_.finish(ring_.data(slot_));
    slot.label.run = run_->id;
    if (slot_is_too_small() && !run_->course->stack) {
      auto& largest = run_->findings->largest_overflow;
      for (auto old = largest.load(); !largest.compare_exchange_weak(old, std::max(old, assembly_.bytes()));) continue;
    }
  }
  // First the phase: the feed must find it set when the client's release wakes it.
  phase_ = Phase::delivered;
  slot.state = wanted ? wire::SlotState::filled : wire::SlotState::free;
  (wanted ? ring_.header().filled : ring_.header().freed).post();
}

}  // namespace ringfeed::engine
