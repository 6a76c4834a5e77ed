#include "sources/shard_patterns.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>

#include "ringfeed/error.hpp"
#include "sources/whole_number.hpp"

namespace ringfeed::sources {
namespace {

using Paths = std::vector<std::string>;

constexpr std::size_t max_shards = 1 << 20;

std::size_t find_unescaped(std::string_view pattern, char letter, std::size_t from = 0) {
  for (auto at = from; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    if (pattern[at] == letter) return at;
  }
  return std::string_view::npos;
}

/// What the text between two braces stands for: "08..10" or "train,val".
Paths choices_of(std::string_view text) {
  Paths choices;
  const auto dots = text.find("..");
  const auto from = text.substr(0, dots);
  const auto first = whole_number(from);
  const auto last = dots == std::string_view::npos ? std::nullopt : whole_number(text.substr(dots + 2));
  if (first && last && *first >= 0 && *first <= *last && *last - *first < std::int64_t{max_shards}) {
    for (std::int64_t i = 0; i <= *last - *first; ++i) {
      choices.push_back(fmt::format("{:0{}}", *first + i, from.size()));
    }
    return choices;
  }
  if (!text.contains(',') || find_unescaped(text, '{') != std::string_view::npos) {
    throw ArgumentError(
        fmt::format("Shards: \"{{{}}}\" is neither a rising range of at most {} numbers, such as {{000..012}}, nor a "
                    "list, such as {{a,b}}. Put a backslash before a brace that is part of a name.",
                    text, max_shards));
  }
  for (std::size_t at = 0; at <= text.size(); at += choices.back().size() + 1) {
    choices.emplace_back(text.substr(at, text.find(',', at) - at));
  }
  return choices;
}

/// Braces are not left to glob, which would pass over a shard that is missing.
void expand(const std::string& pattern, Paths& paths) {
  const auto open = find_unescaped(pattern, '{');
  if (const auto close = find_unescaped(pattern, '}', open); close != std::string_view::npos) {
    for (const auto& choice : choices_of(pattern.substr(open + 1, close - open - 1))) {
      expand(pattern.substr(0, open) + choice + pattern.substr(close + 1), paths);
    }
    return;
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    throw DataError(fmt::format("Shards: no file matches {}.", pattern));
  }
  // By bytes, as glob's own order follows the locale.
  const auto added = paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::sort(added, paths.end());
  if (paths.size() > max_shards) throw ArgumentError(fmt::format("Shards: the limit is {} files.", max_shards));
}

}  // namespace

Paths expand_patterns(const Paths& patterns) {
  Paths paths;
  for (const auto& pattern : patterns) expand(pattern, paths);
  return paths;
}

}  // namespace ringfeed::sources
