#include "cache/cache.hpp"

#include <utility>

namespace ringfeed::cache {

void Cache::keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes) {
  std::list<Item> dropped;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  const auto drop = [&](std::list<Item>::iterator item) {
    bytes_ -= item->bytes;
    by_key_.erase(item->key);
    dropped.splice(dropped.end(), items_, item);
  };
  if (const auto old = by_key_.find(key); old != by_key_.end()) drop(old->second);
  if (bytes > budget_) return;
  while (bytes_ + bytes > budget_) drop(items_.begin());
  std::list<Item> added{{key, std::move(object), bytes}};  // Apart, so that running out of memory changes nothing.
  by_key_.emplace(added.front().key, added.begin());
  items_.splice(items_.end(), added);
  bytes_ += bytes;
}

}  // namespace ringfeed::cache
