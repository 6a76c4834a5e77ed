#pragma once

// A crash log is a page that a client keeps for one dataset, and shows to each daemon that it uses. A daemon that
// crashes on a sample writes down which, so that the next one leaves it alone. Any bytes are a valid log.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "wire/fd.hpp"

namespace ringfeed::wire {

/// Each entry is a sample's index plus one, or 0.
using CrashEntries = std::array<std::atomic<std::uint64_t>, 512>;

Fd create_crash_log();
/// Throws unless `log` is such a page.
std::shared_ptr<CrashEntries> map_crash_log(const Fd& log);

}  // namespace ringfeed::wire
