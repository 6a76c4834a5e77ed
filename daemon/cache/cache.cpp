#include "cache/cache.hpp"

#include <algorithm>

namespace ringfeed::cache {

void Cache::keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes) {
  std::list<Item> dropped;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  const auto drop = [&](std::list<Item>::iterator item) {
    bytes_ -= item->bytes;
    dropped.splice(dropped.end(), items_, item);
  };
  if (const auto old = std::ranges::find(items_, key, &Item::key); old != items_.end()) drop(old);
  if (bytes > budget_) return;
  while (bytes_ + bytes > budget_) drop(items_.begin());
  items_.push_back({key, std::move(object), bytes});
  bytes_ += bytes;
}

std::size_t Cache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace ringfeed::cache
