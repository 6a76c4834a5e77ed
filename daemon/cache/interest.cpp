#include "cache/interest.hpp"

#include <utility>

namespace ringfeed::cache {

void Interest::expect(Odds odds) {
  demand_->expect(this, odds ? std::move(odds) : [](std::int64_t) { return 1.0; });
}

Entry Want::entry_for(const Key& key, std::size_t bytes) const {
  return {key, nullptr, bytes + Shelf::entry_bytes, interest->demand_, index, interest->demand_->laps()};
}

std::shared_ptr<const void> Want::find(Kind kind, const Key& key) const {
  return interest->cache_.shelf(kind).find(key, interest->demand_, index);
}

bool Want::would_keep(Kind kind, std::size_t bytes) const {
  return interest->cache_.find_room(kind, entry_for({}, bytes)).has_value();
}

std::shared_ptr<const void> Want::keep(Kind kind, const Key& key, std::size_t bytes,
                                       const std::function<std::shared_ptr<const void>()>& make) const {
  auto& cache = interest->cache_;
  auto entry = entry_for(key, bytes);
  const auto taken = entry.bytes;
  // Another worker may take the room that this one has made.
  while (!cache.take(taken)) {
    if (!cache.evict(cache.find_room(kind, entry))) return nullptr;
  }
  try {
    auto object = entry.object = make();
    cache.shelf(kind).put(std::move(entry));
    return object;
  } catch (...) {
    cache.bytes_ -= taken;
    throw;
  }
}

}  // namespace ringfeed::cache
