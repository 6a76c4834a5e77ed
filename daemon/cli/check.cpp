#include <fmt/format.h>

#include <map>
#include <ranges>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/subject.hpp"
#include "cli/table.hpp"
#include "client/core.hpp"
#include "server/plain_text.hpp"

namespace ringfeed::cli {
namespace {

struct Count {
  std::int64_t samples = 0;
  std::int64_t bad = 0;
};

using Counts = std::map<std::int64_t, Count>;

void print_classes(const Subject& subject, const Counts& counts) {
  std::vector<Row> rows{{"LABEL", "SAMPLES", "SHARE", "BAD", "CLASS"}};
  for (const auto& [label, count] : counts) {
    rows.push_back(
        {std::to_string(label), std::to_string(count.samples),
         fmt::format("{:.1f}%", 100 * static_cast<double>(count.samples) / static_cast<double>(subject.size)),
         std::to_string(count.bad), subject.class_of(label)});
  }
  print(tabulate(subject.listing.classes.empty() ? ">>>>" : ">>>><", std::move(rows)));
}

}  // namespace

bool check(const std::string& socket, const Target& target) {
  // The whole image is decoded anyway, so the least of it need travel.
  Subject subject(socket, target, {center_crop{1}});
  subject.options.job = "ringfeed-check";
  const auto& labels = subject.listing.labels;
  Counts counts;
  for (std::int64_t label = 0; label < std::ssize(subject.listing.classes); ++label) counts[label] = {};
  for (const auto label : labels) ++counts[label].samples;

  client::Core loader(subject.options);
  loader.decode_whole_images();
  client::Pass pass;
  // Outside the loop, where an error would pass for a sample's.
  if (loader.length().samples != subject.size) throw DataError("the dataset has just changed. Try again.");
  std::int64_t bad = 0;
  Progress progress(subject.size);
  for (std::int64_t index = 0; index < subject.size; progress.show(++index, bad)) {
    try {
      loader.next(pass);
    } catch (const DataError& error) {
      ++bad;
      if (!labels.empty()) ++counts[labels[static_cast<std::size_t>(index)]].bad;
      progress.erase();
      print({server::plain(error.what())});
    }
  }
  progress.erase();

  if (bad > 0) print({""});
  if (!counts.empty()) print_classes(subject, counts);
  print({fmt::format("{} samples{}, {} bad", subject.size,
                     counts.empty() ? "" : fmt::format(" in {} classes", counts.size()), bad)});
  return bad == 0;
}

}  // namespace ringfeed::cli
