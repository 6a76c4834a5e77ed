#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "cli/commands.hpp"
#include "cli/grid.hpp"
#include "cli/subject.hpp"
#include "cli/table.hpp"
#include "server/plain_text.hpp"

namespace ringfeed::cli {

void preview(const std::string& socket, const Target& target, const PreviewArguments& arguments) {
  Subject subject(socket, target, {random_resized_crop{224}, random_horizontal_flip{}});
  if (subject.size == 0) throw DataError("the dataset is empty.");
  subject.options.job = "ringfeed-preview";
  subject.options.sampler = Shuffled();
  subject.options.seed = arguments.seed;
  subject.options.on_error = OnError::skip;
  Loader loader(subject.options);

  std::vector<Tile> tiles;
  std::vector<std::int64_t> indices;
  // A small dataset comes round again, augmented anew.
  while (std::ssize(indices) < arguments.count) {
    for (const auto& batch : loader) {
      std::ranges::move(tiles_of(batch), std::back_inserter(tiles));
      indices.push_back(batch.indices.front());
      if (std::ssize(indices) == arguments.count) break;
    }
  }
  if (tiles.empty()) throw UnsupportedError("there is nothing to draw: no field of a sample has two axes or more.");

  // A sample's fields stay side by side, in a grid that is about half again as wide as it is high.
  const auto fields = (tiles.size() + indices.size() - 1) / indices.size();
  const auto per_row =
      std::min(indices.size(),
               static_cast<std::size_t>(std::ceil(std::sqrt(1.5 * arguments.count / static_cast<double>(fields)))));
  write_grid(tiles, per_row * fields, arguments.output);

  const auto& labels = subject.listing.labels;
  std::vector<Row> rows{{"ROW", "COLUMN", "INDEX", "CLASS"}};
  for (std::size_t place = 0; const auto index : indices) {
    rows.push_back({std::to_string(place / per_row + 1), std::to_string(place % per_row + 1), std::to_string(index),
                    labels.empty() ? "" : subject.class_of(labels.at(static_cast<std::size_t>(index)))});
    ++place;
  }
  print(tabulate(">>><", std::move(rows)));
  const auto skipped = loader.stats().skipped;
  print({fmt::format(
      "wrote {} samples to {}{}", indices.size(), server::plain(arguments.output),
      skipped > 0 ? fmt::format(", and skipped {} bad ones, which `ringfeed check` lists", skipped) : "")});
}

}  // namespace ringfeed::cli
