#include "plan/merge.hpp"

#include <algorithm>

namespace ringfeed::plan {
namespace {

/// Gives the samples that were never reported the largest reported weight.
void raise_unreported(MergedWeights& merged) {
  double largest = 0;
  bool all = true;
  for (std::size_t i = 0; i < merged.reported.size(); ++i) {
    if (merged.reported[i] != 0) largest = std::max(largest, merged.values[i]);
    all &= merged.reported[i] != 0;
  }
  if (all) merged.reported.clear();
  for (std::size_t i = 0; i < merged.reported.size() && largest > 0; ++i) {
    if (merged.reported[i] == 0) merged.values[i] = largest;
  }
}

}  // namespace

MergedWeights merge(std::int64_t samples, const spec::WeightTable& base, std::span<const RankReports> ranks) {
  const auto count = static_cast<std::size_t>(samples);
  MergedWeights merged{{base.values.begin(), base.values.end()}, {base.reported.begin(), base.reported.end()}};
  if (base.values.empty()) merged = {std::vector(count, 1.0), std::vector<std::uint8_t>(count)};

  std::uint64_t replaced_at = 0;
  for (const auto& rank : ranks) replaced_at = std::max(replaced_at, rank.replaced_at.value_or(0));

  std::vector<std::uint64_t> stamps(count);
  for (const auto& rank : ranks) {
    // set_weights on one rank also overrides what the others had reported on the batches up to then.
    const auto first_step = replaced_at == 0 || rank.replaced_at == replaced_at ? 0 : replaced_at + 1;
    for (const auto& report : rank.reports) {
      spec::check_report("update_weights", report.index, report.value, samples);
      if (spec::step_of(report.stamp) < first_step) continue;
      const auto i = static_cast<std::size_t>(report.index);
      if (report.stamp < stamps[i] || (report.stamp == stamps[i] && report.value <= merged.values[i])) continue;
      stamps[i] = report.stamp;
      merged.values[i] = report.value + 0.0;  // Not -0.0, whose bytes would depend on the order of the ranks.
      if (!merged.reported.empty()) merged.reported[i] = 1;
    }
  }
  raise_unreported(merged);
  return merged;
}

}  // namespace ringfeed::plan
