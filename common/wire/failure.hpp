#pragma once

#include <cstdint>
#include <string>

namespace ringfeed::wire {

enum class FailureKind : std::uint32_t { daemon, argument, unsupported, data, rank };

/// An exception on its way to another process.
struct Failure {
  FailureKind kind = FailureKind::daemon;
  std::string message;
};

/// The exception that is being handled.
Failure current_failure();

[[noreturn]] void raise(const Failure& failure);

}  // namespace ringfeed::wire
