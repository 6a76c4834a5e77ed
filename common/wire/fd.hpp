#pragma once

#include <memory>
#include <string_view>

namespace ringfeed::wire {

/// A share in an open descriptor. The last copy closes it.
class Fd {
 public:
  Fd() = default;
  /// Takes over a system call's result. A negative one is thrown as by `fail`.
  Fd(int result, std::string_view action);

  int get() const { return fd_ ? *fd_ : -1; }
  explicit operator bool() const { return fd_ != nullptr; }

 private:
  std::shared_ptr<const int> fd_;
};

/// Throws the Error "cannot <action>: <what errno says>".
[[noreturn]] void fail(std::string_view action);

}  // namespace ringfeed::wire
