#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "cache/demand.hpp"

namespace ringfeed::cache {

/// Device, inode and offset.
using Place = std::array<std::uint64_t, 3>;

/// The stored bytes that something was made from.
struct Key {
  Place place{};
  std::array<std::uint64_t, 3> version{};  ///< The file's size, and its times of modification and change.
};

/// Something made from one sample, and as which sample of which dataset it was last used.
struct Entry {
  Key key;
  std::shared_ptr<const void> object;
  std::size_t bytes = 0;
  std::shared_ptr<Demand> demand;
  std::int64_t index = 0;
  double lap = 0;
};

/// Entries that can be found by key, and looked through at random. It is cut into stripes with a lock each, so that
/// workers seldom meet. Safe on any thread.
class Shelf {
 public:
  /// What an entry costs beyond its object: itself, its node and bucket, a control block, and malloc's headers.
  static constexpr std::size_t entry_bytes = sizeof(Entry) + 192;

  /// An entry's bytes are taken off `total` when it goes.
  explicit Shelf(std::atomic<std::size_t>& total) : total_(total) {}

  /// Null if there is none. Drops what was made from another version of the file.
  std::shared_ptr<const void> find(const Key& key, const std::shared_ptr<Demand>& demand, std::int64_t index);
  /// The entry's bytes must be in the total already.
  void put(Entry entry);
  /// Returns the bytes that this has freed.
  std::size_t erase(const Place& place);

  /// Shows `visit` that many entries from a random spot on, or all if there are no more, under their lock.
  void sample(std::size_t count, const std::function<void(const Entry&)>& visit);

 private:
  struct Hash {
    std::size_t operator()(const Place& place) const noexcept;
  };

  struct alignas(64) Stripe {
    std::mutex mutex;
    std::deque<Entry> entries;
    std::unordered_map<Place, std::size_t, Hash> positions;
    std::atomic<bool> empty = true;
  };

  Stripe& stripe_of(const Place& place) { return stripes_[(Hash()(place) >> 32) % stripes_.size()]; }
  /// Returns the entry, for the caller to free once it has released the stripe's lock.
  Entry remove(Stripe& stripe, std::size_t position);

  std::atomic<std::size_t>& total_;
  std::array<Stripe, 64> stripes_;
};

}  // namespace ringfeed::cache
