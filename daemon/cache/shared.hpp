#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace ringfeed::cache {

/// Lets all who ask for the same key share one object, for as long as any of them holds it. Safe on any thread.
template <class T>
class Shared {
 public:
  /// The object for `key` if `is_current` accepts it, else what `make` returns. Only callers with the same key wait
  /// for each other.
  template <class Make, class Check>
  std::shared_ptr<const T> get(const std::string& key, Make make, Check is_current) {
    const auto entry = find(key);
    const std::scoped_lock lock(entry->making);
    auto object = entry->object.lock();
    if (object && is_current(*object)) return object;
    object = make();
    const std::scoped_lock sweep_lock(mutex_);
    entry->object = object;
    return object;
  }

  template <class Make>
  std::shared_ptr<const T> get(const std::string& key, Make make) {
    return get(key, make, [](const T&) { return true; });
  }

 private:
  struct Entry {
    std::mutex making;
    std::weak_ptr<const T> object;  // Written under both mutexes, and read under either.
  };

  std::shared_ptr<Entry> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    // Not at each call: a dataset may be made of thousands of arrays, and each asks once in every epoch.
    if (entries_.size() >= 2 * left_by_sweep_) {
      std::erase_if(entries_,
                    [](const auto& item) { return item.second.use_count() == 1 && item.second->object.expired(); });
      left_by_sweep_ = entries_.size();
    }
    auto& entry = entries_[key];
    if (!entry) entry = std::make_shared<Entry>();
    return entry;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
  std::size_t left_by_sweep_ = 0;
};

}  // namespace ringfeed::cache
