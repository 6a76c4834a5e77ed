// What the cache keeps and what it gives up, for samples that are nothing but their size.

#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "../support/checks.hpp"
#include "cache/interest.hpp"
#include "cache/shared.hpp"

namespace ringfeed::test {
namespace {

using cache::Kind;

constexpr std::int64_t shelved_samples = 1000;
constexpr std::size_t image_bytes = 500'000;
/// Holds a tenth of a dataset.
constexpr std::size_t tenth = 100 * (image_bytes + cache::Shelf::entry_bytes);

std::atomic<unsigned> seeds = 0;

/// A loader of one dataset.
class Reader {
 public:
  Reader(cache::Cache& cache, std::uint64_t dataset)
      : cache_(cache), dataset_(dataset), interest_(cache, std::to_string(dataset), shelved_samples) {
    interest_.expect(nullptr);
  }

  /// Gives all the weight to these samples.
  void favour(std::int64_t first, std::int64_t count) {
    interest_.expect([=](std::int64_t index) {
      return index >= first && index < first + count ? static_cast<double>(shelved_samples) / static_cast<double>(count)
                                                     : 0;
    });
    first_ = first;
    count_ = count;
  }

  bool draw(std::int64_t index, Kind kind = Kind::pixels, std::size_t bytes = image_bytes, std::uint64_t version = 0) {
    interest_.count_draws(1);
    const cache::Want want{&interest_, index};
    const cache::Key key{{dataset_, static_cast<std::uint64_t>(index)}, {version}};
    if (const auto found = want.find(kind, key)) {
      EXPECT_EQ(*std::static_pointer_cast<const std::int64_t>(found), index);
      return true;
    }
    want.keep(kind, key, bytes, [&] {
      ++made;
      return std::make_shared<const std::int64_t>(index);
    });
    EXPECT_LE(cache_.bytes(), cache_.budget());
    return false;
  }

  /// Draws each favoured sample once, and returns the number of hits.
  std::int64_t pass(Kind kind = Kind::pixels, std::size_t bytes = image_bytes) {
    auto order = up_to(count_);
    std::ranges::shuffle(order, random_);
    return std::ranges::count_if(order, [&](std::int64_t index) { return draw(first_ + index, kind, bytes); });
  }

  int made = 0;

 private:
  cache::Cache& cache_;
  const std::uint64_t dataset_;
  cache::Interest interest_;
  std::int64_t first_ = 0;
  std::int64_t count_ = shelved_samples;
  std::mt19937 random_{++seeds};
};

TEST(Cache, ADatasetTenTimesItsSizeIsDecodedForItOnceEvenAcrossRuns) {
  cache::Cache cache(tenth);
  EXPECT_EQ(Reader(cache, 1).pass(), 0);
  for (int run = 0; run < 3; ++run) {
    Reader reader(cache, 1);
    for (int epoch = 0; epoch < 4; ++epoch) EXPECT_EQ(reader.pass(), 100);
    EXPECT_EQ(reader.made, 0);
  }
}

TEST(Cache, WeightsSteerItAndItFollowsThemWithinOnePass) {
  cache::Cache cache(tenth);
  Reader reader(cache, 1);
  reader.pass();
  for (const auto first : {0, 500, 900}) {
    reader.favour(first, 50);
    reader.pass();
    reader.pass();  // Looking at a few entries at a time can miss the ones to push out.
    EXPECT_GE(reader.pass(), 48);
  }
}

TEST(Cache, ALikelySampleThatCannotFitPushesNothingOut) {
  cache::Cache cache(tenth);
  Reader other(cache, 2);
  other.favour(0, 99);
  other.pass();
  Reader reader(cache, 1);
  reader.draw(0);
  Reader greedy(cache, 3);
  greedy.favour(0, 200);
  EXPECT_FALSE(greedy.draw(0, Kind::pixels, 3 * image_bytes));
  EXPECT_EQ(greedy.made, 0);
  EXPECT_TRUE(reader.draw(0));
}

TEST(Cache, EntryPointsComeBeforePixels) {
  cache::Cache cache(tenth);
  Reader reader(cache, 1);
  reader.pass();
  reader.pass(Kind::entry_points, 5000);
  EXPECT_EQ(reader.pass(), 89);
  EXPECT_EQ(reader.pass(Kind::entry_points, 5000), shelved_samples);
}

TEST(Cache, ADatasetGivesWayAtOnceWhenItsLoaderIsClosedAndSoonWhenThatIsIdle) {
  cache::Cache cache(tenth);
  Reader(cache, 1).pass();
  Reader second(cache, 2);
  second.pass();
  EXPECT_EQ(second.pass(), 100);
  Reader third(cache, 3);
  third.pass();
  third.pass();
  EXPECT_EQ(third.pass(), 100);
}

TEST(Cache, TwoDatasetsThatTakeTurnsDoNotPushEachOtherOut) {
  cache::Cache cache(tenth);
  Reader training(cache, 1);
  Reader validation(cache, 2);
  for (int epoch = 0; epoch < 10; ++epoch) {
    training.pass();
    validation.pass();
  }
  EXPECT_EQ(training.made + validation.made, 100);
}

TEST(Cache, SamplesThatNoLongerComeGiveWayWhateverTheOdds) {
  cache::Cache cache(tenth);
  Reader reader(cache, 1);
  for (const auto index : up_to(100)) reader.draw(index);
  for (const auto draw : up_to(8 * shelved_samples)) reader.draw(100 + draw % 50);
  for (const auto index : up_to(50)) EXPECT_TRUE(reader.draw(100 + index));
}

TEST(Cache, AnotherVersionOfAFileTakesTheOldOnesPlace) {
  cache::Cache cache(tenth);
  Reader reader(cache, 1);
  for (const std::uint64_t version : {1, 2, 1}) EXPECT_FALSE(reader.draw(0, Kind::pixels, image_bytes, version));
  EXPECT_EQ(cache.bytes(), tenth / 100);
}

TEST(Cache, AFailedDecodeGivesItsRoomBack) {
  cache::Cache cache(tenth);
  cache::Interest interest(cache, "", 1);
  const auto fail = []() -> std::shared_ptr<const void> { throw std::runtime_error("damaged"); };
  EXPECT_THROW((cache::Want{&interest, 0}.keep(Kind::pixels, {}, image_bytes, fail)), std::runtime_error);
  EXPECT_EQ(cache.bytes(), 0);
}

TEST(Cache, TheLeastRecentlyKeptGoFirst) {
  cache::Cache cache(30);
  std::map<std::string, std::weak_ptr<const int>> objects;
  for (const auto* key : {"a", "b", "c", "a", "d"}) {
    const auto object = std::make_shared<const int>();
    objects[key] = object;
    cache.keep(key, object, 10);
  }
  for (const auto& [key, object] : objects) EXPECT_EQ(object.expired(), key == "b") << key;
  EXPECT_EQ(cache.bytes(), 30);
}

TEST(Cache, ImagesAndChunksEachGetHalfWhileBothAreInUse) {
  cache::Cache cache(tenth);
  Reader reader(cache, 1);
  reader.pass();
  for (int round = 0; round < 3; ++round) {
    for (const auto chunk : up_to(200)) cache.keep(std::to_string(chunk), std::make_shared<const int>(), tenth / 100);
    EXPECT_EQ(reader.pass(), 50);
  }
  reader.pass();
  reader.pass();
  EXPECT_EQ(reader.pass(), 100);
}

TEST(Cache, ThreadsThatShiftWeightsAndVersionsKeepToTheBudget) {
  cache::Cache cache(tenth);
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int run = 0; run < 20; ++run) {
      Reader reader(cache, random() % 2);
      reader.favour(static_cast<std::int64_t>(random() % 900), 100);
      reader.pass(Kind::pixels, random() % (2 * image_bytes));
      reader.pass(Kind::entry_points, 5000);
      for (const auto index : up_to(100)) reader.draw(index, Kind::pixels, image_bytes, random() % 2);
      cache.keep(std::to_string(random() % 30), std::make_shared<const int>(), 4 * image_bytes);
    }
  };
  const std::array threads{std::jthread(work, 1), std::jthread(work, 2), std::jthread(work, 3)};
}

// If each call went through all keys, this would run into the time limit.
TEST(Shared, ManyObjectsAreEachMadeOnceWhileTheyAreHeld) {
  cache::Shared<std::int64_t> shared;
  const auto get = [&](std::int64_t key) {
    return shared.get(std::to_string(key), [&] { return std::make_shared<const std::int64_t>(key); });
  };
  std::vector<std::shared_ptr<const std::int64_t>> held;
  for (const auto key : up_to(200'000)) held.push_back(get(key));
  for (const auto key : up_to(200'000)) ASSERT_EQ(get(key), held[key]);
}

}  // namespace
}  // namespace ringfeed::test
