#include "cli/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "server/plain_text.hpp"

namespace ringfeed::cli {

Lines tabulate(std::string_view alignment, std::vector<Row> rows) {
  // One long name must not push the other columns off the screen in every row.
  constexpr std::size_t widest = 40;
  std::vector<std::size_t> widths(alignment.size());
  for (auto& row : rows) {
    for (auto [cell, width] : std::views::zip(row, widths)) {
      cell = cell.empty() ? "-" : server::plain(cell);
      width = std::clamp(cell.size(), width, widest);
    }
  }
  Lines lines;
  for (const auto& row : rows) {
    auto& line = lines.emplace_back();
    for (const auto [cell, width, side] : std::views::zip(row, widths, alignment)) {
      line += side == '<' ? fmt::format("{:<{}}  ", cell, width) : fmt::format("{:>{}}  ", cell, width);
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

void print(const Lines& lines) {
  for (const auto& line : lines) fmt::print("{}\n", line);
  std::fflush(stdout);
}

}  // namespace ringfeed::cli
