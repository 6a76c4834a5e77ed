#include "server/merging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "plan/merge.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::server {
namespace {

/// What set_weights was called with, if any rank called it.
wire::Blob agreed_replacement(std::span<const wire::Contribution> contributions) {
  const auto first = std::ranges::find_if(contributions, [](const auto& one) { return bool(one.replacement); });
  for (auto other = first; other != contributions.end(); ++other) {
    if (other == first || !other->replacement ||
        std::ranges::equal(other->replacement.bytes(), first->replacement.bytes())) {
      continue;
    }
    throw RankError(
        fmt::format("ranks {} and {} gave set_weights different weights, so the old ones stay. "
                    "Call it on one rank, send each rank's part with update_weights, or use Weighted(per_rank=True).",
                    first - contributions.begin(), other - contributions.begin()));
  }
  return first == contributions.end() ? wire::Blob() : first->replacement;
}

wire::Blob apply_reports(const Setup& setup, const wire::Blob& base,
                         std::span<const wire::Contribution> contributions) {
  std::vector<plan::RankReports> ranks;
  for (const auto& one : contributions) {
    ranks.push_back({one.reports.as<spec::Report>(), one.replacement ? std::optional(one.replaced_at) : std::nullopt});
  }
  const auto samples = setup.dataset->source->size();
  auto merged = plan::merge(samples, spec::WeightTable(base.bytes(), samples), ranks);
  // With a floor, even losses that are all zero leave something to draw.
  if (const auto& sampler = setup.scheme->weighted; sampler && sampler->floor == 0) {
    spec::check_support("update_weights", *sampler, samples, spec::count_positive(merged.values),
                        spec::draws_from_one_table(*sampler, samples, setup.length.samples));
  }
  if (!merged.reported.empty()) merged.reported.resize(spec::WeightTable::flag_bytes(merged.values.size()));
  wire::BlobWriter writer;
  writer.append(std::as_bytes(std::span(merged.values)));
  writer.append(std::as_bytes(std::span(merged.reported)));
  return std::move(writer).finish();
}

}  // namespace

wire::Merged merge_weights(const Setup& setup, const wire::Weights& base,
                           std::span<const wire::Contribution> contributions) {
  wire::Merged merged{base};
  try {
    if (const auto replacement = agreed_replacement(contributions)) merged.weights = {base.number + 1, replacement};
    if (std::ranges::any_of(contributions, [](const auto& one) { return bool(one.reports); })) {
      merged.weights = {base.number + 1, apply_reports(setup, merged.weights.table, contributions)};
    }
  } catch (const std::exception&) {
    merged.refusal = wire::current_failure();
  }
  return merged;
}

}  // namespace ringfeed::server
