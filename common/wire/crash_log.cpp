#include "wire/crash_log.hpp"

#include <fcntl.h>

#include <cerrno>

#include "ringfeed/error.hpp"
#include "wire/memory.hpp"

namespace ringfeed::wire {

Fd create_crash_log() {
  auto log = create_memory("ringfeed-crashes");
  while (::fallocate(log.get(), 0, 0, sizeof(CrashEntries)) != 0) {
    if (errno != EINTR) fail("allocate shared memory");
  }
  seal(log, true);
  return log;
}

std::shared_ptr<CrashEntries> map_crash_log(const Fd& log) {
  if (sealed_size(log, true) != sizeof(CrashEntries)) throw ArgumentError("a crash log is not of the right size");
  return std::reinterpret_pointer_cast<CrashEntries>(map(log, sizeof(CrashEntries), true));
}

}  // namespace ringfeed::wire
