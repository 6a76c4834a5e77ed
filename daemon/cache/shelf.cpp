#include "cache/shelf.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace ringfeed::cache {

std::size_t Shelf::Hash::operator()(const Place& place) const noexcept {
  std::uint64_t hash = 0;
  for (const auto word : place) {
    hash = (hash ^ word) * 0xbf58476d1ce4e5b9;
    hash ^= hash >> 31;
  }
  return hash;
}

Entry Shelf::remove(Stripe& stripe, std::size_t position) {
  stripe.positions.at(stripe.entries.back().key.place) = position;
  std::swap(stripe.entries[position], stripe.entries.back());
  auto entry = std::move(stripe.entries.back());
  stripe.entries.pop_back();
  stripe.positions.erase(entry.key.place);
  stripe.empty = stripe.entries.empty();
  total_ -= entry.bytes;
  return entry;
}

std::shared_ptr<const void> Shelf::find(const Key& key, const std::shared_ptr<Demand>& demand, std::int64_t index) {
  auto& stripe = stripe_of(key.place);
  Entry removed;
  const std::scoped_lock lock(stripe.mutex);
  const auto found = stripe.positions.find(key.place);
  if (found == stripe.positions.end()) return nullptr;
  auto& entry = stripe.entries[found->second];
  if (entry.key.version != key.version) {
    removed = remove(stripe, found->second);
    return nullptr;
  }
  if (entry.demand != demand) entry.demand = demand;
  entry.index = index;
  entry.lap = demand->laps();
  return entry.object;
}

void Shelf::put(Entry entry) {
  auto& stripe = stripe_of(entry.key.place);
  Entry removed;
  const std::scoped_lock lock(stripe.mutex);
  if (const auto old = stripe.positions.find(entry.key.place); old != stripe.positions.end())
    removed = remove(stripe, old->second);
  const auto added = stripe.positions.emplace(entry.key.place, stripe.entries.size()).first;
  try {
    stripe.entries.push_back(std::move(entry));
  } catch (const std::bad_alloc&) {
    stripe.positions.erase(added);
    throw;
  }
  stripe.empty = false;
}

std::size_t Shelf::erase(const Place& place) {
  auto& stripe = stripe_of(place);
  Entry removed;
  const std::scoped_lock lock(stripe.mutex);
  if (const auto found = stripe.positions.find(place); found != stripe.positions.end())
    removed = remove(stripe, found->second);
  return removed.bytes;
}

void Shelf::sample(std::size_t count, const std::function<void(const Entry&)>& visit) {
  thread_local std::minstd_rand random(std::random_device{}());
  const auto first = random();
  for (auto number = first; number < first + stripes_.size() && count > 0; ++number) {
    auto& stripe = stripes_[number % stripes_.size()];
    if (stripe.empty) continue;
    const std::scoped_lock lock(stripe.mutex);
    const auto size = stripe.entries.size();
    for (auto at = random(), end = at + std::min(count, size); at < end; ++at, --count)
      visit(stripe.entries[at % size]);
  }
}

}  // namespace ringfeed::cache
