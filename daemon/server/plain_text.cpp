#include "server/plain_text.hpp"

#include <format>
#include <ranges>

namespace ringfeed::server {

std::string plain(std::string_view text) {
  std::string line;
  // Not fmt, which reads past the end of text that is not UTF-8.
  // Between the quotes, which would be escaped too. Each part's closing quote stands for the one that followed it.
  for (const auto part : std::views::split(text, '"')) line += std::format("{:?}", std::string_view(part)).substr(1);
  if (!line.empty()) line.pop_back();
  return line;
}

}  // namespace ringfeed::server
