#include <array>
#include <atomic>
#include <future>

#include "served.hpp"

namespace ringfeed::test {
namespace {

class Ranks : public Served {
 protected:
  using Pair = std::array<Loader, 2>;

  static Loader as_rank(int rank, Options options) {
    options.distributed = true;
    options.rank = rank;
    options.world_size = 2;
    options.job = "job";
    return Loader(std::move(options));
  }
  static Pair pair(const Options& options) { return {as_rank(0, options), as_rank(1, options)}; }

  /// Runs `work` on both ranks at once, and returns their results.
  template <class Work>
  static auto on_both(Pair& ranks, Work work) {
    auto other = std::async(std::launch::async, [&] { return work(ranks[1]); });
    return std::array{work(ranks[0]), other.get()};
  }

  std::array<Indices, 2> run_epochs(Pair& ranks) const {
    return on_both(ranks, [this](Loader& loader) { return run_epoch(loader); });
  }

  static void expect_both_to_fail(Pair& ranks, const std::string& words) {
    const auto fails = [&](Loader& loader) { return fails_with<RankError>(words, [&] { loader.begin(); }); };
    for (const auto& result : on_both(ranks, fails)) EXPECT_TRUE(result);
  }

  /// Starts rank 0's epoch, and returns once it waits for rank 1. The result tells whether it failed as expected.
  template <class Expected>
  std::future<testing::AssertionResult> wait_to_fail(const std::string& words) const {
    auto result = std::async(std::launch::async, [this, words] {
      return fails_with<Expected>(words, [this] { as_rank(0, options()).begin(); });
    });
    EXPECT_TRUE(
        eventually([this] { return std::ranges::count(daemon_.status().loaders, true, &wire::LoaderStatus::joined); }));
    return result;
  }
};

TEST_F(Ranks, TogetherGetTheBytesThatOneRankWould) {
  const Weighted sampler{.num_samples = 30};
  Loader alone(augmented(sampler, 8));
  auto ranks = pair(augmented(sampler, 4));
  for (int epoch = 0; epoch < 3; ++epoch) {
    const auto whole = rest_of(alone.iterate());
    const auto parts = on_both(ranks, [](Loader& loader) { return rest_of(loader.iterate()); });
    for (std::size_t step = 0; step < 4; ++step) {
      EXPECT_EQ(pixels_of({parts[0].at(step), parts[1].at(step)}), pixels_of({whole.at(step)}));
    }
  }
}

TEST_F(Ranks, ArePaddedOnlyWhenEven) {
  auto dealt = options({}, 5);
  for (const bool even : {true, false}) {
    dealt.even = even;
    auto ranks = pair(dealt);
    const auto [first, second] = run_epochs(ranks);
    EXPECT_EQ(first, (Indices{0, 1, 2, 3, 4, 10, 11, 12, 13, 14, 20}));
    Indices expected{5, 6, 7, 8, 9, 15, 16, 17, 18, 19};
    if (even) expected.push_back(0);
    EXPECT_EQ(second, expected);
  }
}

TEST_F(Ranks, TakeTheDefaultSeedOfRankZero) {
  auto unseeded = options(Shuffled());
  Loader alone(unseeded);
  unseeded.seed.reset();
  unseeded.default_seed = 2;
  auto second = as_rank(1, unseeded);
  unseeded.default_seed = 1;
  Pair ranks{as_rank(0, unseeded), std::move(second)};
  const auto firsts = on_both(ranks, [](Loader& loader) { return *loader.begin(); });
  auto expected = coming_indices(alone);
  expected.resize(8);
  EXPECT_EQ(indices_of({firsts[0], firsts[1]}), expected);
}

TEST_F(Ranks, WeightsSetOnEitherRankServeBoth) {
  auto ranks = pair(options(Weighted{.num_samples = 20}));
  for (const auto index : up_to(size)) {
    ranks.at(index % 2).set_weights(only({index}));
    EXPECT_EQ(run_epochs(ranks), (std::array{Indices(10, index), Indices(10, index)}));
  }
}

TEST_F(Ranks, BothRanksReportsAreMergedWhenTheEpochEnds) {
  auto ranks = pair(options(Weighted{.num_samples = 16}, 2));
  const auto value_at = [](std::size_t step, int rank) { return (1.0 + rank) / static_cast<double>(1 + step); };
  std::vector<double> expected(size, 1);
  ranks[0].set_weights(expected);
  for (int epoch = 0; epoch < 5; ++epoch) {
    const auto drawn = on_both(ranks, [&](Loader& loader) {
      std::vector<Indices> steps;
      for (const auto& batch : loader) {
        loader.update_weights(batch.indices, std::vector(batch.size(), value_at(steps.size(), loader.rank())));
        steps.push_back(batch.indices);
      }
      return steps;
    });
    for (std::size_t step = 0; step < 4; ++step) {
      for (const int rank : {0, 1}) {
        for (const auto index : drawn.at(rank).at(step)) expected[index] = value_at(step, rank);
      }
    }
    for (auto& loader : ranks) EXPECT_TRUE(std::ranges::equal(loader.weights().values, expected));
  }
}

TEST_F(Ranks, WhatASignalHandlerSaysDuringAMergeCountsInTheNext) {
  auto settings = options(Weighted{.weights = only({3})});
  auto second = as_rank(1, settings);
  std::function<void()> handler;
  settings.client.on_wait = [&] {
    if (handler) std::exchange(handler, {})();
  };
  Pair ranks{as_rank(0, settings), std::move(second)};
  const auto sync = [](Loader& loader) { return loader.sync(), 0; };
  on_both(ranks, sync);

  std::atomic<bool> has_run = false;
  handler = [&] {
    ranks[0].set_weights(only({4}));
    ranks[0].update_weights(Indices{5}, std::vector{1.0F});
    EXPECT_THROW(ranks[0].update_weights(Indices{size}, std::vector{1.0F}), ArgumentError);
    has_run = true;
  };
  on_both(ranks, [&](Loader& loader) {
    EXPECT_TRUE(loader.rank() == 0 || eventually([&] { return has_run.load(); }));
    return sync(loader);
  });
  on_both(ranks, sync);
  for (auto& loader : ranks) EXPECT_TRUE(std::ranges::equal(loader.weights().values, only({4, 5})));
}

TEST_F(Ranks, PerRankWeightsAndDrawsAreEachRanksOwn) {
  auto ranks = pair(options(Weighted{.num_samples = 20, .per_rank = true}));
  const auto uniform = run_epochs(ranks);
  EXPECT_NE(uniform[0], uniform[1]);
  ranks[0].set_weights(only({2}));
  ranks[1].set_weights(only({9}));
  EXPECT_EQ(run_epochs(ranks), (std::array{Indices(10, 2), Indices(10, 9)}));
}

TEST_F(Ranks, DifferentNewWeightsAreAnErrorForBothAndTheOldOnesStay) {
  auto ranks = pair(options(Weighted{.weights = only({3}), .num_samples = 2}));
  ranks[0].set_weights(only({2}));
  ranks[1].set_weights(only({9}));
  expect_both_to_fail(ranks, "different weights");
  EXPECT_EQ(run_epochs(ranks), (std::array{Indices{3}, Indices{3}}));
}

TEST_F(Ranks, ThatDisagreeAllHearOnWhat) {
  auto reseeded = options();
  reseeded.seed = 2;
  auto smaller = options();
  smaller.dataset = Images{{folder_.path(name_of(0))}, {0}};
  for (const auto& [topic, other] : {std::pair("the seed", reseeded),
                                     {"the dataset", smaller},
                                     {"the sampler", options(Shuffled())},
                                     {"the batches", options({}, 5)}}) {
    Pair ranks{as_rank(0, options()), as_rank(1, other)};
    expect_both_to_fail(ranks, fmt::format("disagree on {}", topic));
  }
}

TEST_F(Ranks, CanGoOnOnceTheyAgreeAgain) {
  auto ranks = pair(options(Weighted{.weights = only({3}), .num_samples = 2}));
  ranks[1].set_epoch(4);
  expect_both_to_fail(ranks, "disagree on the epoch");
  ranks[0].set_epoch(4);
  EXPECT_EQ(run_epochs(ranks), (std::array{Indices{3}, Indices{3}}));
}

TEST_F(Ranks, OneThatLeavesIsAnErrorForTheOther) {
  auto ranks = pair(options());
  run_epochs(ranks);
  ranks[1].close();
  EXPECT_TRUE(fails_with<RankError>("rank 1 has left", [&] { ranks[0].begin(); }));
}

TEST_F(Ranks, OneThatNeverComesIsNamedAtTheTimeout) {
  auto impatient = options();
  impatient.timeout = Seconds(0.01);
  EXPECT_TRUE(fails_with<RankError>("for rank 1.", [&] { as_rank(0, impatient).begin(); }));
}

TEST_F(Ranks, AMillionThatAreMissingAreCountedAndNotListed) {
  auto huge = options();
  huge.distributed = true;
  huge.world_size = 1'000'000;
  huge.timeout = Seconds(0.01);
  EXPECT_TRUE(fails_with<RankError>("15, 16 and 999983 more.", [&] { Loader(huge).begin(); }));
  const auto link = daemon_.link();
  link->call(wire::Join{.job = "huge", .world_size = 1'000'000, .group = 1});
  EXPECT_EQ(link->call<wire::Waiting>(wire::Await()).missing.size(), 1024U);
}

TEST_F(Ranks, OneThatWaitsKeepsItsPlaceAndWakesWhenTheDaemonIsStopped) {
  auto waiter = wait_to_fail<DaemonError>("was stopped");
  EXPECT_TRUE(fails_with<RankError>("already waiting as rank 0", [&] { as_rank(0, options()).begin(); }));
  daemon_.link()->tell(wire::Stop());
  EXPECT_TRUE(waiter.get());
  EXPECT_TRUE(eventually([this] { return daemon_.has_ended(); }));
}

}  // namespace
}  // namespace ringfeed::test
