#include "cache/appraisal.hpp"

#include <algorithm>

namespace ringfeed::cache {
namespace {

/// A photo's entry points save about a fifth of the time that its pixels do, in a seven-hundredth of the bytes.
constexpr double entry_points_worth = 128;
/// Decoding takes time by the byte, and opening a file as much as decoding this many.
constexpr double opening_bytes = 32 << 10;
/// A sample that has not come for n laps is taken to have odds of at most this over n, whatever its loaders say: their
/// sampler may leave it out, or its file may have been replaced.
constexpr double patience_laps = 3;

}  // namespace

double Appraisal::worth(Kind kind, const Entry& entry) {
  const auto& demand = *entry.demand;
  if (demand.last_draw() < long_ago_) return 0;
  auto& outlook = outlooks_[entry.demand];
  if (!outlook) outlook = demand.outlook();
  double odds = 0;
  for (const auto& loader : *outlook) odds = std::max(odds, loader.second(entry.index));
  if (const auto idle = demand.laps() - entry.lap; odds * idle > patience_laps) odds = patience_laps / idle;
  return odds * (kind == Kind::pixels ? 1 + opening_bytes / static_cast<double>(entry.bytes) : entry_points_worth);
}

}  // namespace ringfeed::cache
