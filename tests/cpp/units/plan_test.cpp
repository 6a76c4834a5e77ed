#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "../support/checks.hpp"
#include "plan/dealing.hpp"
#include "plan/merge.hpp"
#include "plan/order.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

using Values = std::vector<double>;

/// Calls `check(draws, batching)` on seeded shapes, among them empty orders and more ranks than draws.
template <class Check>
void for_many_shapes(bool drop_last, bool even, Check check) {
  spec::Random random(1, 0, spec::Purpose::order);
  for (int shape = 0; shape < 1000 && !testing::Test::HasFailure(); ++shape) {
    const auto draws = static_cast<std::int64_t>(random.below(shape % 2 == 0 ? 12 : 300));
    const spec::Batching batching{.batch_size = 1 + static_cast<std::int64_t>(random.below(9)),
                                  .drop_last = drop_last,
                                  .even = even,
                                  .world_size = 1 + static_cast<int>(random.below(9))};
    SCOPED_TRACE(fmt::format("{} draws, batches of {}, {} ranks", draws, batching.batch_size, batching.world_size));
    check(draws, batching);
  }
}

/// The positions that all ranks get, step by step, and each rank's number of steps.
struct Dealt {
  std::vector<Indices> steps;
  Indices lengths;

  Dealt(std::int64_t draws, spec::Batching batching) {
    for (; batching.rank < batching.world_size; ++batching.rank) {
      const plan::Dealing dealing(draws, batching);
      lengths.push_back(dealing.steps());
      steps.resize(std::max<std::size_t>(steps.size(), dealing.steps()));
      std::int64_t samples = 0;
      for (std::int64_t step = 0; step < dealing.steps(); ++step) {
        const auto [first, count] = dealing.share(step);
        EXPECT_TRUE(count >= 1 && count <= batching.batch_size) << count;
        for (const auto offset : up_to(count)) steps[step].push_back(first + offset);
        samples += count;
      }
      EXPECT_EQ(dealing.samples(), samples);
    }
  }

  Indices positions() const {
    Indices all;
    for (const auto& step : steps) all.append_range(step);
    return all;
  }
};

TEST(Dealing, EvenRanksGetEquallyManyBatchesWithLessPaddingThanRanks) {
  for_many_shapes(false, true, [](std::int64_t draws, const spec::Batching& batching) {
    const Dealt dealt(draws, batching);
    const std::int64_t ranks = batching.world_size;
    const auto global = batching.batch_size * ranks;
    EXPECT_EQ(dealt.lengths, Indices(ranks, (draws + global - 1) / global));
    EXPECT_EQ(dealt.positions(), up_to((draws + ranks - 1) / ranks * ranks));
  });
}

TEST(Dealing, UnevenRanksTogetherGetTheStepsOfOneRank) {
  for_many_shapes(false, false, [](std::int64_t draws, const spec::Batching& batching) {
    const Dealt dealt(draws, batching);
    EXPECT_EQ(dealt.positions(), up_to(draws));
    EXPECT_EQ(dealt.steps, Dealt(draws, {.batch_size = batching.batch_size * batching.world_size}).steps);
  });
}

TEST(Dealing, DropLastKeepsTheWholeGlobalBatches) {
  for (const bool even : {false, true}) {
    for_many_shapes(true, even, [](std::int64_t draws, const spec::Batching& batching) {
      const Dealt dealt(draws, batching);
      const auto global = batching.batch_size * batching.world_size;
      EXPECT_EQ(dealt.lengths, Indices(batching.world_size, draws / global));
      EXPECT_EQ(dealt.positions(), up_to(draws / global * global));
    });
  }
}

Indices all_of(const std::unique_ptr<plan::Order>& order) {
  Indices indices(static_cast<std::size_t>(order->size()));
  order->read(0, indices);
  return indices;
}

Indices draw(const Weighted& sampler, const Values& weights, std::int64_t draws, plan::Dice dice = {7, 3}) {
  return all_of(plan::weighted_order(sampler, weights, std::ssize(weights), draws, dice));
}

Indices sorted(Indices indices) {
  std::ranges::sort(indices);
  return indices;
}

/// Pearson's test of outcomes against their relative odds, at a level of about 1 in 30,000.
/// An outcome without odds must not occur.
template <class Outcome>
testing::AssertionResult fits(const std::vector<Outcome>& outcomes, const std::map<Outcome, double>& odds) {
  std::map<Outcome, double> counts;
  for (const auto& outcome : outcomes) {
    if (!odds.contains(outcome)) return testing::AssertionFailure() << testing::PrintToString(outcome) << " came";
    ++counts[outcome];
  }
  double total = 0;
  for (const auto& item : odds) total += item.second;
  double statistic = 0;
  for (const auto& [outcome, share] : odds) {
    const auto expected = share / total * static_cast<double>(outcomes.size());
    statistic += std::pow(counts[outcome] - expected, 2) / expected;
  }
  // Wilson and Hilferty's approximation of the quantile.
  const auto freedom = static_cast<double>(odds.size() - 1);
  const auto limit = freedom * std::pow(1 - 2 / (9 * freedom) + 4 * std::sqrt(2 / (9 * freedom)), 3);
  return testing::AssertionResult(statistic < limit) << "chi-square is " << statistic << ", the limit " << limit;
}

testing::AssertionResult fits(const Indices& drawn, const Values& shares) {
  std::map<std::int64_t, double> odds;
  for (std::int64_t index = 0; index < std::ssize(shares); ++index) {
    if (shares[index] > 0) odds[index] = shares[index];
  }
  return fits(drawn, odds);
}

/// Several blocks of the weight tree, the last of them short, with zeros at both ends and one block all zeros.
Values uneven_weights() {
  Values weights(211);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = i / 64 == 1 ? 0 : static_cast<double>(i % 7);
  return weights;
}

TEST(Orders, AShuffleHoldsEachSampleOnce) {
  for (const std::int64_t size : {0, 1, 2, 1000}) {
    EXPECT_EQ(sorted(all_of(plan::shuffled_order(size, size, {}))), up_to(size));
    EXPECT_EQ(all_of(plan::sequential_order(size)), up_to(size));
  }
}

TEST(Orders, EveryPermutationIsEquallyLikely) {
  std::map<Indices, double> odds;
  auto permutation = up_to(4);
  do odds[permutation] = 1;
  while (std::ranges::next_permutation(permutation).found);
  std::vector<Indices> shuffles;
  for (const auto epoch : up_to(6000)) shuffles.push_back(all_of(plan::shuffled_order(4, 4, {1, epoch})));
  EXPECT_TRUE(fits(shuffles, odds));
}

TEST(Orders, AnIndexDoesNotDependOnWhatWasReadBefore) {
  const auto weights = uneven_weights();
  for (const bool replacement : {false, true}) {
    const Weighted sampler{.replacement = replacement};
    const auto order = plan::weighted_order(sampler, weights, std::ssize(weights), 100, {7, 3});
    Indices backwards(100);
    for (std::int64_t first = 90; first >= 0; first -= 10) order->read(first, std::span(backwards).subspan(first, 10));
    EXPECT_EQ(backwards, draw(sampler, weights, 100));
  }
}

TEST(Orders, SeedEpochAndOwnerEachChangeTheDraws) {
  const auto drawn = [](plan::Dice dice) { return draw({}, uneven_weights(), 50, dice); };
  for (const plan::Dice other : {plan::Dice{2, 1, 0}, {1, 2, 0}, {1, 1, 1}}) EXPECT_NE(drawn({1, 1, 0}), drawn(other));
}

// The expected values come from a separate Philox4x64-10, with a plain Fisher-Yates shuffle and linear searches.
TEST(Orders, DrawsAreTheSameInEveryBuild) {
  const Values weights{1, 2, 3, 4, 5, 6, 7, 8};
  EXPECT_EQ(all_of(plan::shuffled_order(10, 10, {7, 3})), (Indices{6, 4, 0, 3, 2, 8, 1, 7, 9, 5}));
  EXPECT_EQ(all_of(plan::weighted_order({}, {}, 1000, 6, {7, 3})), (Indices{629, 870, 497, 234, 579, 931}));
  EXPECT_EQ(draw({}, weights, 10), (Indices{6, 7, 5, 3, 5, 7, 6, 3, 7, 1}));
  EXPECT_EQ(draw({.replacement = false}, weights, 8), (Indices{6, 4, 5, 1, 3, 7, 0, 2}));
}

TEST(WeightedDraws, FollowTheWeightsAtAnyScaleAndNeverTakeAZero) {
  using Limits = std::numeric_limits<double>;
  const auto shares = uneven_weights();
  for (const double scale : {1.0, Limits::max() / 8, 1e-300, Limits::denorm_min()}) {
    auto weights = shares;
    for (auto& weight : weights) weight *= scale;
    EXPECT_TRUE(fits(draw({}, weights, 20'000), shares)) << scale;
  }
}

TEST(WeightedDraws, AreUniformWithoutWeights) {
  EXPECT_TRUE(fits(all_of(plan::weighted_order({}, {}, 50, 20'000, {})), Values(50, 1)));
}

TEST(WeightedDraws, KeepTheFloorsShareUniform) {
  const auto weights = uneven_weights();
  const auto mean = std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
  for (const double floor : {0.2, 0.9, 1.0}) {
    auto shares = weights;
    for (auto& share : shares) share = (1 - floor) * share / mean + floor;
    EXPECT_TRUE(fits(draw({.floor = floor}, weights, 30'000), shares)) << floor;
  }
}

TEST(WeightedDraws, WithoutReplacementHaveTheExactOddsOfEachSequence) {
  const std::map<std::int64_t, double> positive{{0, 1}, {63, 2}, {64, 3}, {129, 4}};
  Values weights(130);
  std::map<Indices, double> odds;
  for (const auto& [first, weight] : positive) {
    weights[first] = weight;
    for (const auto& [second, next] : positive) {
      if (second != first) odds[{first, second}] = weight / 10 * next / (10 - weight);
    }
  }
  std::vector<Indices> pairs;
  for (const auto epoch : up_to(6000)) pairs.push_back(draw({.replacement = false}, weights, 2, {1, epoch}));
  EXPECT_TRUE(fits(pairs, odds));
}

TEST(WeightedDraws, WithoutReplacementReachTinyWeightsBesideHugeOnes) {
  EXPECT_EQ(draw({.replacement = false}, {1e-200, 0, 1e200, 1, 0}, 3), (Indices{2, 3, 0}));
  EXPECT_EQ(sorted(draw({.replacement = false, .floor = 0.01}, uneven_weights(), 211)), up_to(211));
}

TEST(WeightedDraws, RefuseWeightsThatCannotGiveAnEpoch) {
  EXPECT_TRUE(fails_with<ArgumentError>("4 samples without replacement when only 2",
                                        [] { draw({.replacement = false}, {0, 10, 3, 0}, 4); }));
  EXPECT_TRUE(fails_with<ArgumentError>("all weights are zero", [] { draw({}, {0, 0}, 1); }));
  for (const double bad : {-1.0, std::nan(""), HUGE_VAL}) {
    for (const int index : {3, 210}) {
      auto weights = uneven_weights();
      weights[index] = bad;
      EXPECT_TRUE(fails_with<ArgumentError>(fmt::format("index {} ", index), [&] { draw({}, weights, 1); }));
    }
  }
}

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
