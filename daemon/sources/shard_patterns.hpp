#pragma once

#include <string>
#include <vector>

namespace ringfeed::sources {

/// The files that patterns with braces and wildcards name, in the patterns' order. Throws ArgumentError for bad braces
/// or too many files, and DataError if a pattern, or one of its braces' choices, matches nothing.
std::vector<std::string> expand_patterns(const std::vector<std::string>& patterns);

}  // namespace ringfeed::sources
