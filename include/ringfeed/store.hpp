#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringfeed {

/// A key-value store that all ranks of one job share, such as c10d's. No call may wait for a key to appear.
class Store {
 public:
  virtual ~Store() = default;

  /// Sets `key` unless it is set, in one atomic step, and returns the value that it then has.
  virtual std::string set_once(const std::string& key, std::string_view value) = 0;
};

}  // namespace ringfeed
