#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ringfeed::sources {

/// The number that is all of `text`, if there is one. It may be negative.
inline std::optional<std::int64_t> whole_number(std::string_view text, int base = 10) {
  std::int64_t value = 0;
  const auto [end, code] = std::from_chars(text.begin(), text.end(), value, base);
  return code == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace ringfeed::sources
