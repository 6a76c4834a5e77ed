#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringfeed {

/// A key-value store that all ranks of one job share, such as c10d's. Through it, ranks on different nodes meet.
/// Values are bytes, at most 4 MiB of them and never none. No call may wait for a key to appear.
class Store {
 public:
  virtual ~Store() = default;

  virtual void set(const std::string& key, std::string_view value) = 0;
  /// Sets `key` unless it is set, in one atomic step, and returns the value that it then has.
  virtual std::string set_once(const std::string& key, std::string_view value) = 0;
  virtual std::optional<std::string> get(const std::string& key) = 0;
  virtual void erase(const std::string& key) = 0;
};

}  // namespace ringfeed
