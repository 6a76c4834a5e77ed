#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "cache/appraisal.hpp"
#include "cache/shelf.hpp"

namespace ringfeed::cache {

/// The daemon's one memory budget. It holds what is made from images, by its worth, and other objects, by how recently
/// they were kept. Where both want more, each side gets half. Safe on any thread.
class Cache {
 public:
  explicit Cache(std::size_t budget) : budget_(budget) {}

  /// Keeps an object alive beyond its last user, in place of what was kept under `key`. There is no look-up: users
  /// find it through a weak pointer of their own, so that threads meet at this lock only to keep one.
  void keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes);

  std::size_t budget() const { return budget_; }
  std::size_t bytes() const { return bytes_; }

 private:
  friend class Interest;
  friend class Want;

  struct Item {
    std::string key;
    std::shared_ptr<const void> object;
    std::size_t bytes;
    Clock::time_point kept;
  };
  using Items = std::list<Item>;
  using Victims = std::set<std::pair<Kind, Place>>;

  Shelf& shelf(Kind kind) { return shelves_[static_cast<std::size_t>(kind)]; }
  std::shared_ptr<Demand> demand_for(const std::string& dataset, std::int64_t samples);

  bool take(std::size_t bytes);
  /// Entries of less worth than `limit` that would leave room for `bytes`. Empty if not enough were found.
  std::optional<Victims> find_victims(std::size_t bytes, double limit, Appraisal& appraisal);
  /// The victims that a new entry may push out. Objects that should make way for it are dropped at once.
  std::optional<Victims> find_room(Kind kind, const Entry& entry);
  bool evict(const std::optional<Victims>& victims);

  // These need the mutex. `dropped` is to be freed after its release.
  void drop(Items::iterator item, Items& dropped);
  bool take_for_object(std::size_t bytes, Items& dropped);
  void drop_idle(std::size_t bytes, Clock::time_point long_ago, Items& dropped);

  const std::size_t budget_;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> evicted_ = 0;  // Since free memory was last given back to the system.
  std::array<Shelf, 2> shelves_{Shelf(bytes_), Shelf(bytes_)};

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Demand>> demands_;
  Items items_;                                                   // The oldest first.
  std::unordered_map<std::string_view, Items::iterator> by_key_;  // The keys lie in the items.
  std::size_t item_bytes_ = 0;
};

}  // namespace ringfeed::cache
