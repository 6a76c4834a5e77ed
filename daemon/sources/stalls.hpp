#pragma once

#include <chrono>
#include <cstdint>

namespace ringfeed::sources {

/// How many of this thread's calls to storage have had to wait for it.
std::uint64_t stalls();

/// Lives for one call to storage, and counts it as a stall if the thread has slept meanwhile. One that the kernel's
/// caches answer does not, however busy the CPUs are.
class StorageCall {
 public:
  StorageCall();
  StorageCall(const StorageCall&) = delete;
  StorageCall& operator=(const StorageCall&) = delete;
  ~StorageCall();

 private:
  long sleeps_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace ringfeed::sources
