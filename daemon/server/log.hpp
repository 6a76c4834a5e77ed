#pragma once

#include "server/config.hpp"

namespace ringfeed::server {

/// Sends spdlog's messages to stderr, each as one line of plain text. If that is the journal, a line begins with its
/// priority in place of the time and level.
void start_log(LogLevel level);

}  // namespace ringfeed::server
