#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringfeed::cli {

using Row = std::vector<std::string>;
using Lines = std::vector<std::string>;

/// Lines of plain text, with columns as wide as they need. `alignment` has a '<' or a '>' for each column.
Lines tabulate(std::string_view alignment, std::vector<Row> rows);

/// Writes to stdout, at once.
void print(const Lines& lines);

}  // namespace ringfeed::cli
