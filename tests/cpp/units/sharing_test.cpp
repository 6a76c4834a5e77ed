// What loaders and ranks share in the daemon: meetings, workers and memory.

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "../support/checks.hpp"
#include "engine/pool.hpp"
#include "engine/ring_budget.hpp"
#include "jobs/registry.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

using namespace std::chrono_literals;
using engine::Urgency;

class Meetings : public testing::Test {
 protected:
  Meetings() {
    for (int rank = 0; rank < 3; ++rank) group_.join(rank, 3, [this, rank] { ++woken_[rank]; });
  }

  /// Each rank offers its own number.
  std::optional<std::vector<std::any>> offer(std::int64_t meeting, int rank, const std::string& seed = "1") {
    return group_.offer(meeting, rank, {{"the seed", seed}}, rank);
  }

  jobs::Group group_{3};
  Indices woken_ = Indices(3);
};

TEST_F(Meetings, TheLastRankGetsAllOffersByRankAndAllWakeToTheOutcome) {
  for (const auto meeting : up_to(3)) {
    EXPECT_FALSE(offer(meeting, 2));
    EXPECT_EQ(group_.missing(), (std::vector{0, 1}));
    EXPECT_FALSE(offer(meeting, 0));
    const auto offers = offer(meeting, 1).value();
    for (int rank = 0; rank < 3; ++rank) EXPECT_EQ(std::any_cast<int>(offers.at(rank)), rank);
    EXPECT_EQ(group_.outcome(meeting), nullptr);
    group_.conclude(meeting);
    EXPECT_EQ(woken_, Indices(3, meeting + 1));
    ASSERT_NE(group_.outcome(meeting), nullptr);
    EXPECT_EQ(std::any_cast<std::int64_t>(*group_.outcome(meeting)), meeting);
  }
}

TEST_F(Meetings, ADisagreementNamesTheTopicAndBothValues) {
  offer(0, 0);
  offer(0, 2, "5");
  EXPECT_FALSE(offer(0, 1));
  EXPECT_EQ(woken_, Indices(3, 1));
  EXPECT_TRUE(fails_with<RankError>("the seed: rank 0 has 1, and rank 2 has 5", [&] { group_.outcome(0); }));
}

TEST_F(Meetings, TheFirstRankToLeaveGivesTheOthersTheirError) {
  offer(0, 0);
  group_.leave(1, "first");
  EXPECT_EQ(woken_, (Indices{1, 0, 1}));
  group_.leave(2, "second");
  EXPECT_TRUE(fails_with<RankError>("first", [&] { group_.outcome(0); }));
}

TEST_F(Meetings, AMeetingThatAllCameToOutlivesARankThatLeaves) {
  for (int rank = 0; rank < 3; ++rank) offer(0, rank);
  group_.leave(1, "gone");
  EXPECT_EQ(group_.outcome(0), nullptr);
  group_.conclude(7);
  EXPECT_NE(group_.outcome(0), nullptr);
  EXPECT_TRUE(fails_with<RankError>("gone", [&] { offer(1, 0); }));
}

TEST_F(Meetings, WhatComesOutOfTurnIsRefusedAndChangesNothing) {
  offer(0, 0);
  EXPECT_THROW(offer(0, 0), RankError);
  EXPECT_THROW(offer(1, 1), RankError);
  EXPECT_THROW(offer(0, 3), RankError);
  EXPECT_THROW(offer(0, -1), RankError);
  EXPECT_THROW(group_.outcome(1), RankError);
  EXPECT_THROW(group_.join(1, 3, [] {}), RankError);
  EXPECT_EQ(group_.missing(), (std::vector{1, 2}));
  EXPECT_EQ(group_.outcome(0), nullptr);
}

TEST_F(Meetings, AnotherWorldSizeIsAnErrorForAll) {
  EXPECT_TRUE(fails_with<RankError>("world_size", [&] { group_.join(3, 4, [] {}); }));
  EXPECT_TRUE(fails_with<RankError>("world_size", [&] { group_.outcome(0); }));
}

TEST_F(Meetings, ARankThatComesBackAheadEndsTheMeetingForThoseThatMissedIt) {
  group_.catch_up(0, 4, 3);
  EXPECT_FALSE(offer(4, 0));
  group_.catch_up(1, 5, 4);
  EXPECT_FALSE(offer(4, 2));
  group_.catch_up(2, 4, 3);
  EXPECT_EQ(std::any_cast<int>(*group_.outcome(4)), 4);
  EXPECT_EQ(group_.missing(), (std::vector{0, 1, 2}));
  EXPECT_TRUE(group_.has_told(1));
  EXPECT_FALSE(group_.has_told(2));
}

TEST(Registry, RanksFindTheGroupOfTheirUserJobAndNameUntilItHasMet) {
  jobs::Registry registry;
  const auto group = registry.find({1, "job", "train"}, 1, {7}).group;
  EXPECT_EQ(registry.find({1, "job", "train"}, 1, {8}).number, 7U);
  EXPECT_NE(registry.find({2, "job", "train"}, 1, {7}).group, group);
  EXPECT_NE(registry.find({1, "other", "train"}, 1, {7}).group, group);
  EXPECT_NE(registry.find({1, "job", "test"}, 1, {7}).group, group);
  group->offer(0, 0, {}, {});
  EXPECT_NE(registry.find({1, "job", "train"}, 1, {8}).group, group);
  EXPECT_EQ(registry.find({1, "job", "train"}, 1, {7}).group, group);
}

TEST(Registry, ARankThatHasMissedAFirstMeetingIsKeptApartFromTheNextLoader) {
  const jobs::Registry::Clues behind{.number = 7};
  const jobs::Registry::Clues ahead{.number = 8, .after = 7};
  for (const auto& [first, second] : {std::pair(behind, ahead), {ahead, behind}}) {
    jobs::Registry registry;
    const auto group = registry.find({}, 2, first).group;
    EXPECT_NE(registry.find({}, 2, second).group, group);
  }
}

/// A task that calls a function for each item.
class Chore : public engine::Task {
 public:
  using Work = std::function<void(std::size_t)>;

  /// Submits a chore on a lane of its own.
  static std::shared_ptr<Chore> start(engine::Pool& pool, std::size_t items, Work work,
                                      Urgency urgency = Urgency::needed) {
    auto chore = std::make_shared<Chore>(items, std::move(work), urgency);
    pool.submit(std::make_shared<engine::Pool::Lane>(), chore);
    return chore;
  }

  Chore(std::size_t items, Work work, Urgency urgency) : items_(items), work_(std::move(work)), urgency_(urgency) {}

  std::size_t items() const override { return items_; }
  Urgency urgency() const override { return urgency_; }
  void run(std::size_t first, std::size_t count) noexcept override {
    for (auto item = first; item < first + count; ++item) work_(item);
    done_ += count;
  }

  std::size_t done() const { return done_; }
  bool finishes() const {
    return eventually([this] { return done_ == items_; });
  }

 private:
  const std::size_t items_;
  const Work work_;
  const Urgency urgency_;
  std::atomic<std::size_t> done_ = 0;
};

Chore::Work costing(std::chrono::microseconds time) {
  return [time](std::size_t) {
    const auto end = std::chrono::steady_clock::now() + time;
    while (std::chrono::steady_clock::now() < end) continue;
  };
}

TEST(Pool, EachItemRunsOnce) {
  std::vector<std::atomic<int>> runs(30'000);
  engine::Pool pool(3);
  std::vector<std::shared_ptr<Chore>> chores;
  for (const auto lane : up_to(3)) {
    chores.push_back(Chore::start(pool, 10'000, [&runs, lane](std::size_t item) { ++runs.at(item * 3 + lane); }));
  }
  for (const auto& chore : chores) ASSERT_TRUE(chore->finishes());
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), std::ssize(runs));
}

TEST(Pool, OneTaskUsesAllWorkers) {
  std::atomic<int> present = 0;
  engine::Pool pool(4);
  const auto chore = Chore::start(pool, 4, [&](std::size_t) {
    ++present;
    EXPECT_TRUE(eventually([&] { return present == 4; }));
  });
  EXPECT_TRUE(chore->finishes());
}

TEST(Pool, LanesShareTimeAndNotTurns) {
  std::atomic<std::size_t> costly_by_then = 0;
  engine::Pool pool(1);
  const auto costly = Chore::start(pool, 1000, costing(20ms));
  // These cost as much as two costly items. Taking turns would let 200 of those through.
  const auto cheap = Chore::start(pool, 200, [&costly_by_then, costly](std::size_t item) {
    costing(200us)(item);
    costly_by_then = costly->done();
  });
  ASSERT_TRUE(cheap->finishes());
  EXPECT_LT(costly_by_then, 100);
}

TEST(Pool, EndlessCheapWorkDoesNotStarveACostlyLane) {
  engine::Pool pool(1);
  Chore::start(pool, std::size_t{1} << 50, [](std::size_t) {});
  EXPECT_TRUE(Chore::start(pool, 3, costing(2ms))->finishes());
}

TEST(Pool, SpeculativeWorkWaitsUntilNothingIsNeeded) {
  std::atomic<bool> both_submitted = false;
  engine::Pool pool(1);
  const auto needed = Chore::start(pool, 100, [&](std::size_t) { eventually([&] { return both_submitted.load(); }); });
  const auto ahead =
      Chore::start(pool, 5, [needed](std::size_t) { EXPECT_EQ(needed->done(), 100); }, Urgency::speculative);
  both_submitted = true;
  EXPECT_TRUE(ahead->finishes());
}

constexpr std::size_t slot_bytes = 16384;

TEST(RingBudget, RingsGetShallowerThenAreRefusedAndGiveTheirBytesBack) {
  const auto deep = wire::Ring::bytes_for(8, slot_bytes);
  const auto shallow = wire::Ring::bytes_for(3, slot_bytes);
  engine::RingBudget budget({.bytes = deep + shallow + 100, .slots = 8, .lock = false});
  auto first = budget.grant(slot_bytes, 1, 1);
  const auto second = budget.grant(slot_bytes, 1, 1);
  EXPECT_EQ(first->ring.slots(), 8);
  EXPECT_EQ(second->ring.slots(), 3);
  EXPECT_NE(first->id, second->id);

  const auto needed = std::to_string(wire::Ring::bytes_for(2, slot_bytes));
  EXPECT_TRUE(fails_with<DaemonError>(needed + " bytes, and 100 ", [&] { budget.grant(slot_bytes, 1, 1); }));
  EXPECT_EQ(budget.bytes(), deep + shallow);
  first.reset();
  EXPECT_EQ(budget.bytes(), shallow);
}

TEST(RingBudget, TheFirstRingLeavesRoomForTheRanksAfterIt) {
  engine::RingBudget budget({.bytes = 8 * wire::Ring::bytes_for(3, slot_bytes), .lock = false});
  std::vector<std::shared_ptr<const engine::RingGrant>> rings(8);
  for (auto& ring : rings) ring = budget.grant(slot_bytes, 1, 1);
  EXPECT_GT(rings.front()->ring.slots(), 2);
  EXPECT_LE(budget.bytes(), budget.budget());
}

TEST(RingBudget, ASizeThatWouldWrapAroundIsRefused) {
  engine::RingBudget budget({.bytes = 1 << 20, .slots = 16, .lock = false});
  EXPECT_THROW(budget.grant(std::size_t{1} << 60, 1, 1), DaemonError);
}

}  // namespace
}  // namespace ringfeed::test
