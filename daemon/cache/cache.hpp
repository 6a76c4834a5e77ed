#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace ringfeed::cache {

/// Keeps objects alive beyond their last user, within one budget. The least recently kept go first.
/// Safe on any thread. It has no look-up: users find an object through a weak pointer of their own, so that threads
/// meet at its lock only to keep one, which takes constant time.
class Cache {
 public:
  explicit Cache(std::size_t budget) : budget_(budget) {}

  /// Replaces what was kept under `key`.
  void keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes);

  std::size_t budget() const { return budget_; }
  std::size_t bytes() const { return bytes_; }

 private:
  struct Item {
    std::string key;
    std::shared_ptr<const void> object;
    std::size_t bytes;
  };

  const std::size_t budget_;

  std::mutex mutex_;
  std::list<Item> items_;                                                   // The oldest first.
  std::unordered_map<std::string_view, std::list<Item>::iterator> by_key_;  // The keys lie in the items.
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace ringfeed::cache
