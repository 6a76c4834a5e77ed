#include "sources/stalls.hpp"

#include <sys/resource.h>

namespace ringfeed::sources {
namespace {

/// Below this, handing the call to another thread would cost as much.
constexpr std::chrono::microseconds shortest_stall{50};

thread_local std::uint64_t stall_count = 0;

long sleeps_so_far() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

std::uint64_t stalls() { return stall_count; }

StorageCall::StorageCall() : sleeps_(sleeps_so_far()) {}

StorageCall::~StorageCall() {
  if (std::chrono::steady_clock::now() - start_ > shortest_stall && sleeps_so_far() != sleeps_) ++stall_count;
}

}  // namespace ringfeed::sources
