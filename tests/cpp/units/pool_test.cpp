#include "engine/pool.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "../support/checks.hpp"

namespace ringfeed::test {
namespace {

using namespace std::chrono_literals;
using engine::Urgency;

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

}  // namespace
}  // namespace ringfeed::test
