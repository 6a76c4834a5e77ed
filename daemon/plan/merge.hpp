#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "spec/weights.hpp"

namespace ringfeed::plan {

/// What one rank has reported since the last merge.
struct RankReports {
  std::span<const spec::Report> reports;
  /// If the rank called set_weights: the batches that it had been given by then. Its reports all came later.
  std::optional<std::uint64_t> replaced_at;
};

/// The two parts of a spec::WeightTable.
struct MergedWeights {
  std::vector<double> values;
  std::vector<std::uint8_t> reported;
};

/// Applies the ranks' reports to `base`, which is the new weights if a rank called set_weights. The latest report
/// wins and ties go to the larger value, so the order of `ranks` does not matter. Throws ArgumentError.
MergedWeights merge(std::int64_t samples, const spec::WeightTable& base, std::span<const RankReports> ranks);

}  // namespace ringfeed::plan
