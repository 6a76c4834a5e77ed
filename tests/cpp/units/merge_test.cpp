#include "plan/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "../support/checks.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

using Values = std::vector<double>;

struct Rank {
  std::vector<spec::Report> reports;
  std::optional<std::uint64_t> replaced_at;
};

spec::Report report(std::int64_t index, double value, std::uint64_t step = 1, std::uint32_t call = 1) {
  return {index, value, spec::make_stamp(step, call)};
}

/// Merges into four samples, and checks that the order of the ranks does not matter.
plan::MergedWeights merged(const plan::MergedWeights& base, const std::vector<Rank>& ranks) {
  spec::WeightTable table({}, 4);
  table.values = base.values;
  table.reported = base.reported;
  std::vector<plan::RankReports> given;
  given.reserve(ranks.size());
  for (const auto& rank : ranks) given.push_back({rank.reports, rank.replaced_at});
  auto result = plan::merge(4, table, given);
  std::ranges::reverse(given);
  EXPECT_EQ(plan::merge(4, table, given).values, result.values);
  return result;
}

TEST(Merge, TheLatestReportWinsAndTheRestKeepTheirWeights) {
  const Rank early{{report(0, 9, 1, 5), report(1, 9, 2, 1)}};
  const Rank late{{report(0, 0, 2, 1), report(1, 2, 2, 2)}};
  EXPECT_EQ(merged({{5, 6, 7, 8}}, {early, late}).values, (Values{0, 2, 7, 8}));
}

TEST(Merge, TiesGoToTheLargerValue) {
  const Rank one{{report(0, 1), report(1, 4), report(1, 3)}};
  const Rank other{{report(0, 2)}};
  EXPECT_EQ(merged({{5, 6, 7, 8}}, {one, other}).values, (Values{2, 4, 7, 8}));
}

TEST(Merge, SamplesNeverReportedTakeTheLargestReportedWeight) {
  const auto first = merged({}, {Rank{{report(0, 0.25), report(1, 0.5)}}});
  EXPECT_EQ(first.values, (Values{0.25, 0.5, 0.5, 0.5}));
  const auto second = merged(first, {Rank{{report(2, 3)}}});
  EXPECT_EQ(second.values, (Values{0.25, 0.5, 3, 3}));
  const auto third = merged(second, {Rank{{report(3, 1)}}});
  EXPECT_EQ(third.values, (Values{0.25, 0.5, 3, 1}));
  EXPECT_TRUE(third.reported.empty());
}

TEST(Merge, ReportsOfZeroDoNotStarveTheUnreported) {
  EXPECT_EQ(merged({}, {Rank{{report(0, 0)}}}).values, (Values{0, 1, 1, 1}));
}

TEST(Merge, NewWeightsOverrideWhatOtherRanksReportedUpToThen) {
  const Rank setter{{report(0, 1, 3, 2)}, 3};
  const Rank other{{report(1, 1, 2), report(2, 1, 3), report(3, 1, 4)}};
  EXPECT_EQ(merged({{5, 6, 7, 8}}, {setter, other}).values, (Values{1, 6, 7, 1}));
}

TEST(Merge, BadReportsAreRefused) {
  for (const auto& bad : {report(-1, 1), report(4, 1), report(2, -1), report(2, std::nan(""))}) {
    EXPECT_TRUE(fails_with<ArgumentError>(fmt::format("index {} ", bad.index), [&] { merged({}, {Rank{{bad}}}); }));
  }
}

}  // namespace
}  // namespace ringfeed::test
