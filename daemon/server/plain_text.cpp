#include "server/plain_text.hpp"

#include <fmt/format.h>

#include <ranges>

namespace ringfeed::server {

std::string plain(std::string_view text) {
  std::string line;
  // Between the quotes, which would be escaped too. Each part's closing quote stands for the one that followed it.
  for (const auto part : std::views::split(text, '"')) line += fmt::format("{:?}", std::string_view(part)).substr(1);
  if (!line.empty()) line.pop_back();
  return line;
}

}  // namespace ringfeed::server
