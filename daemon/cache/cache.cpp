#include "cache/cache.hpp"

#include <malloc.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <vector>

namespace ringfeed::cache {
namespace {

/// How many entries of each kind are compared at a time.
constexpr std::size_t probes = 8;
/// An entry yields only to one that is worth this many times as much. So under uniform sampling the first to come
/// stay, which hits as often as any other choice and costs nothing.
constexpr double margin = 2;

}  // namespace

bool Cache::take(std::size_t bytes) {
  for (auto used = bytes_.load(); bytes <= budget_ - used;) {
    if (bytes_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

std::optional<Cache::Victims> Cache::find_victims(std::size_t bytes, double limit, Appraisal& appraisal) {
  Victims victims;
  for (auto room = budget_ - bytes_; room < bytes;) {
    std::vector<std::tuple<double, Kind, Place, std::size_t>> found;
    for (const auto kind : {Kind::pixels, Kind::entry_points}) {
      shelf(kind).sample(probes, [&](const Entry& entry) {
        const auto worth = appraisal.worth(kind, entry);
        if (worth < limit && !victims.contains({kind, entry.key.place}))
          found.emplace_back(worth, kind, entry.key.place, entry.bytes);
      });
    }
    if (found.empty()) return {};
    const auto [worth, kind, place, freed] = std::ranges::min(found);
    victims.emplace(kind, place);
    room += freed;
  }
  return victims;
}

bool Cache::evict(const std::optional<Victims>& victims) {
  if (!victims) return false;
  for (const auto& [kind, place] : *victims) evicted_ += shelf(kind).erase(place);
  // malloc keeps freed memory for the thread that allocated it, which may not be the one that needs it next.
  if (evicted_ > std::max<std::size_t>(budget_ / 16, 4 << 20) && evicted_.exchange(0) > 0) ::malloc_trim(0);
  return true;
}

std::optional<Cache::Victims> Cache::find_room(Kind kind, const Entry& entry) {
  if (entry.bytes > budget_) return {};
  if (entry.bytes <= budget_ - bytes_) return Victims();
  const auto long_ago = entry.demand->long_ago();
  {
    Items dropped;
    const std::scoped_lock lock(mutex_);
    drop_idle(entry.bytes, long_ago, dropped);
  }
  Appraisal appraisal(long_ago);
  return find_victims(entry.bytes, appraisal.worth(kind, entry) / margin, appraisal);
}

void Cache::drop(Items::iterator item, Items& dropped) {
  bytes_ -= item->bytes;
  item_bytes_ -= item->bytes;
  by_key_.erase(item->key);
  dropped.splice(dropped.end(), items_, item);
}

void Cache::drop_idle(std::size_t bytes, Clock::time_point long_ago, Items& dropped) {
  while (bytes > budget_ - bytes_ && !items_.empty()) {
    const auto oldest = items_.begin();
    if (item_bytes_ <= budget_ / 2 && oldest->kept >= long_ago) return;
    if (oldest->kept < long_ago && oldest->object.use_count() > 1) {
      // Such as the listing of an open dataset: dropping it would free nothing.
      oldest->kept = std::max(Clock::now(), long_ago);
      items_.splice(items_.end(), items_, oldest);
    } else {
      drop(oldest, dropped);
    }
  }
}

bool Cache::take_for_object(std::size_t bytes, Items& dropped) {
  Appraisal appraisal({});
  while (!take(bytes)) {
    // Beyond their half, objects get only what no loader wants.
    const bool entitled = item_bytes_ + bytes <= budget_ / 2 || items_.empty();
    const auto limit = entitled ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::min();
    if (evict(find_victims(budget_ - bytes_ + 1, limit, appraisal))) continue;
    if (items_.empty()) return false;
    drop(items_.begin(), dropped);
  }
  return true;
}

void Cache::keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes) {
  Items dropped;
  Items added{{key, std::move(object), bytes, Clock::now()}};
  const std::scoped_lock lock(mutex_);
  if (const auto old = by_key_.find(key); old != by_key_.end()) drop(old->second, dropped);
  if (bytes > budget_ || !take_for_object(bytes, dropped)) return;
  item_bytes_ += bytes;
  items_.splice(items_.end(), added);
  // Last, since an item that has no key is still dropped in its turn.
  by_key_.emplace(items_.back().key, std::prev(items_.end()));
}

std::shared_ptr<Demand> Cache::demand_for(const std::string& dataset, std::int64_t samples) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(demands_, [](const auto& item) { return item.second.expired(); });
  auto demand = demands_[dataset].lock();
  if (!demand) demands_[dataset] = demand = std::make_shared<Demand>(std::max<std::int64_t>(samples, 1));
  return demand;
}

}  // namespace ringfeed::cache
