#pragma once

#include <string>
#include <string_view>

namespace ringfeed::server {

/// One line that cannot steer a terminal or pass for two lines of a log: backslashes, characters that do not print and
/// bytes that are not UTF-8 become escapes. Paths and the names of jobs are chosen by others.
std::string plain(std::string_view text);

}  // namespace ringfeed::server
