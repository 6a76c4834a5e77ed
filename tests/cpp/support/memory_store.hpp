#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "ringfeed/store.hpp"

namespace ringfeed::test {

class MemoryStore : public Store {
 public:
  void set(const std::string& key, std::string_view value) override {
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }
  std::string set_once(const std::string& key, std::string_view value) override {
    const std::scoped_lock lock(mutex_);
    return values_.emplace(key, value).first->second;
  }
  std::optional<std::string> get(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  void erase(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    values_.erase(key);
  }

  /// Of the keys that hold `part`.
  std::int64_t count(std::string_view part) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(values_, [&](const auto& item) { return item.first.contains(part); });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

}  // namespace ringfeed::test
