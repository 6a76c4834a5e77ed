#pragma once

#include <string>
#include <vector>

namespace ringfeed::client {

/// Runs a command that moves itself to the background, and returns what it wrote to stderr until then.
/// It gets a session of its own and none of this process's descriptors, so no GPU handle and no Ctrl-C.
std::string run_until_detached(std::vector<std::string> command);

}  // namespace ringfeed::client
