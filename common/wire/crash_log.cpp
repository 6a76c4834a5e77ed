#include "wire/crash_log.hpp"

#include "ringfeed/error.hpp"
#include "wire/memory.hpp"

namespace ringfeed::wire {

Fd create_crash_log() { return allocate_memory("ringfeed-crashes", sizeof(CrashEntries)); }

std::shared_ptr<CrashEntries> map_crash_log(const Fd& log) {
  if (sealed_size(log, true) != sizeof(CrashEntries)) throw ArgumentError("a crash log is not of the right size");
  return std::reinterpret_pointer_cast<CrashEntries>(map(log, sizeof(CrashEntries), true));
}

}  // namespace ringfeed::wire
