#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace ringfeed::cache {

/// Keeps objects alive beyond their last user, within one budget. The least recently kept go first.
/// Safe on any thread.
class Cache {
 public:
  explicit Cache(std::size_t budget) : budget_(budget) {}

  /// Replaces what was kept under `key`.
  void keep(const std::string& key, std::shared_ptr<const void> object, std::size_t bytes);

  std::size_t budget() const { return budget_; }
  std::size_t bytes() const;

 private:
  struct Item {
    std::string key;
    std::shared_ptr<const void> object;
    std::size_t bytes;
  };

  const std::size_t budget_;

  mutable std::mutex mutex_;
  std::list<Item> items_;  // The oldest first.
  std::size_t bytes_ = 0;
};

}  // namespace ringfeed::cache
