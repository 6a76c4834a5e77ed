#include <any>
#include <utility>

#include "../support/checks.hpp"
#include "jobs/registry.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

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

}  // namespace
}  // namespace ringfeed::test
