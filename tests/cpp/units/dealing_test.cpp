#include "plan/dealing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "../support/checks.hpp"
#include "spec/random.hpp"

namespace ringfeed::test {
namespace {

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

}  // namespace
}  // namespace ringfeed::test
