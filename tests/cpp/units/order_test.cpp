#include "plan/order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "../support/checks.hpp"
#include "plan/scheme.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

using Values = std::vector<double>;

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

TEST(Odds, AreEachSamplesChanceOverThatOfUniformSampling) {
  const auto odds = [](const Sampler& sampler, std::vector<double> weights) {
    const auto draft = plan::make_scheme(sampler, 4, Indices{0, 1, 1, 1}).draft({}, weights, {});
    std::vector<float> all;
    for (const auto index : up_to(4))
      all.push_back(draft.order->odds ? static_cast<float>(draft.order->odds(index)) : 1);
    return all;
  };
  using Floats = std::vector<float>;
  EXPECT_EQ(odds(Shuffled(), {}), Floats(4, 1));
  EXPECT_EQ(odds(Weighted(), {0, 1, 1, 6}), (Floats{0, 0.5, 0.5, 3}));
  EXPECT_EQ(odds(Weighted{.floor = 0.5}, {0, 1, 1, 6}), (Floats{0.5, 0.75, 0.75, 2}));
  EXPECT_EQ(odds(Weighted{.num_samples = 2, .replacement = false}, {0, 1, 1, 6}), (Floats{0, 0.5, 0.5, 2}));
  EXPECT_EQ(odds(Weighted{.replacement = false}, {1, 1, 1, 6}), Floats(4, 1));
  EXPECT_EQ(odds(Balanced(), {}), (Floats{2, 2.F / 3, 2.F / 3, 2.F / 3}));
}

}  // namespace
}  // namespace ringfeed::test
