// Several ranks, and a daemon that dies while they meet.

#include <atomic>

#include "../support/memory_store.hpp"
#include "supervised.hpp"

namespace ringfeed::test {
namespace {

class BrokenMeetings : public Supervised {
 protected:
  using Seen = std::vector<double>;

  static Options as_rank(int rank, int world_size, Options settings) {
    settings.distributed = true;
    settings.rank = rank;
    settings.world_size = world_size;
    settings.job = "job";
    return settings;
  }

  /// Runs `work(rank)` on a thread for each.
  static std::vector<Seen> on_ranks(int world_size, const std::function<Seen(int)>& work) {
    std::vector<std::future<Seen>> running(world_size);
    for (auto&& [rank, result] : std::views::enumerate(running)) result = std::async(std::launch::async, work, rank);
    return running | std::views::transform([](auto& result) { return result.get(); }) | std::ranges::to<std::vector>();
  }

  /// Repeats a job with the daemon killed in place of its first message, its second, and so on to the last.
  void expect_to_survive_any_message(const std::function<std::vector<Seen>()>& job) {
    const auto expected = job();
    int message = 0;
    do {
      daemon_.kill();
      daemon_.start(with_shim(++message));
      ASSERT_EQ(supervise({}, job), expected) << "message " << message;
    } while (deaths_ > 0);
    EXPECT_GT(message, 20);
    daemon_.kill();
  }
};

TEST_F(BrokenMeetings, AtAnyMessageChangeNothingThoughEachRankEndsAsSoonAsItCan) {
  expect_to_survive_any_message([this] {
    return on_ranks(3, [this](int rank) {
      Loader loader(as_rank(rank, 3, augmented(Weighted{.floor = 0.1}, 2)));
      if (rank == 1) loader.set_weights(only({1, 2, 3, 4, 5}));
      return train(loader, 1);
    });
  });
}

TEST_F(BrokenMeetings, AtAnyMessageKeepLoadersWithoutNamesApart) {
  const Supplied countdown{.open = [](std::int64_t) -> Supplied::Reader {
    return [next = size](std::int64_t) mutable { return next == 0 ? BatchList() : BatchList{{{--next}}}; };
  }};
  expect_to_survive_any_message([&] {
    return on_ranks(2, [&](int rank) {
      Loader first(as_rank(rank, 2, options(Weighted(), 2)));
      Loader second(as_rank(rank, 2, options(countdown, 2)));
      auto epoch = first.iterate();
      auto seen = epoch.next().value().indices | std::ranges::to<Seen>();
      seen.append_range(run_epoch(second));
      seen.append_range(indices_of(rest_of(epoch)));
      return seen;
    });
  });
}

TEST_F(BrokenMeetings, AtAnyMessageOnOneOfTwoNodesChangeNothing) {
  const Daemon other;
  expect_to_survive_any_message([&] {
    const auto store = std::make_shared<MemoryStore>();
    return on_ranks(3, [&](int rank) {
      auto settings = as_rank(rank, 3, augmented(Weighted{.floor = 0.1}, 2));
      settings.store = store;
      if (rank == 1) settings.client.socket = other.socket();
      Loader loader(settings);
      return train(loader, 1);
    });
  });
}

TEST_F(BrokenMeetings, ARankThatIsBusyElsewhereHandsItsMergeToOneThatMissedIt) {
  std::atomic<bool> hold_up = false;
  std::atomic<bool> is_held_up = false;
  auto settings = options(Weighted{.weights = only({0})});
  Loader busy(as_rank(0, 2, settings));
  settings.client.on_wait = [&] {
    is_held_up = hold_up.load();
    hold_up.wait(true);
  };
  Loader late(as_rank(1, 2, settings));
  on_ranks(2, [&](int rank) { return (rank == 0 ? busy : late).sync(), Seen(); });

  // Rank 1 has made its offer by the time it first waits.
  hold_up = true;
  auto merging = std::async(std::launch::async, [&] {
    late.update_weights(Indices{2}, std::vector{1.0});
    late.sync();
  });
  EXPECT_TRUE(eventually([&] { return is_held_up.load(); }));
  busy.update_weights(Indices{1}, std::vector{1.0});
  busy.sync();

  // From here on rank 0 makes no call, as in a collective that waits for rank 1.
  daemon_.restart();
  daemon_.restart(SIGTERM);
  hold_up = false;
  hold_up.notify_all();
  merging.get();
  EXPECT_TRUE(std::ranges::equal(late.weights().values, only({0, 1, 2})));
  on_ranks(2, [&](int rank) { return train(rank == 0 ? busy : late, 1); });
  EXPECT_TRUE(std::ranges::equal(late.weights().values, busy.weights().values));
}

TEST_F(BrokenMeetings, ARankWaitsForASlowOneThroughAnyNumberOfDeaths) {
  const auto run = [this](int rank) {
    Loader loader(as_rank(rank, 2, options()));
    return run_epoch(loader).size();
  };
  daemon_.kill();
  auto early = std::async(std::launch::async, run, 0);
  for (int death = 0; death < 15; ++death) {
    // The first four answer Hello, Prepare, Join and Offer.
    daemon_.start(with_shim(5));
    ASSERT_TRUE(eventually([this] { return daemon_.has_ended(); }));
  }
  daemon_.start();
  EXPECT_EQ(run(1), 11U);
  EXPECT_EQ(early.get(), 11U);
}

}  // namespace
}  // namespace ringfeed::test
