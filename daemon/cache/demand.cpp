#include "cache/demand.hpp"

#include <algorithm>
#include <utility>

namespace ringfeed::cache {

void Demand::expect(const void* loader, Odds odds) {
  std::shared_ptr<const Outlook> old;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  auto outlook = *outlook_;
  outlook.erase(loader);
  if (odds) outlook.emplace(loader, std::move(odds));
  old = std::exchange(outlook_, std::make_shared<const Outlook>(std::move(outlook)));
  last_draw_ = Clock::now();
}

std::shared_ptr<const Demand::Outlook> Demand::outlook() const {
  const std::scoped_lock lock(mutex_);
  return outlook_;
}

void Demand::count_draws(std::int64_t draws) {
  const auto now = Clock::now();
  last_draw_ = now;
  const auto before = draws_.fetch_add(draws);
  const auto begun = std::min<std::int64_t>(2 * (before + draws) / samples_ - 2 * before / samples_, 4);
  if (begun == 0) return;
  const std::scoped_lock lock(mutex_);
  std::shift_right(half_laps_.begin(), half_laps_.end(), begun);
  std::fill_n(half_laps_.begin(), begun, now);
  long_ago_ = half_laps_.back();
}

}  // namespace ringfeed::cache
