// One loader, and a daemon that dies, is restarted, hangs or is stopped.

#include "supervised.hpp"

namespace ringfeed::test {
namespace {

class Restarts : public Supervised {
 protected:
  Options impatient() const {
    auto settings = options({}, 1);
    settings.timeout = Seconds(3);
    return settings;
  }
};

TEST_F(Restarts, BeforeEveryBatchChangeNoByteAndLeaveHeldBatchesValid) {
  const auto settings = augmented(Weighted{.floor = 0.1}, 2);
  Loader unbroken(settings);
  const auto expected = pixels_of(rest_of(unbroken.iterate()));
  for (const int signal : {SIGKILL, SIGTERM}) {
    Loader loader(settings);
    Batches held;
    for (auto& batch : loader) {
      held.push_back(std::move(batch));
      daemon_.restart(signal);
    }
    EXPECT_EQ(pixels_of(held), expected);
  }
}

TEST_F(Restarts, BatchesThatWereLookedAheadAtStillCountOnce) {
  Loader loader(options({}, 1));
  auto epoch = loader.iterate();
  for (const auto index : up_to(8)) EXPECT_EQ(checked(epoch.look_ahead().value()).indices, Indices{index});
  epoch.advance({});
  daemon_.restart();
  for (const auto index : up_to(8)) EXPECT_EQ(checked(epoch.look_ahead().value()).indices, Indices{8 + index});
  EXPECT_EQ(loader.state().step, 1);
  epoch.rewind();
  daemon_.restart();
  EXPECT_EQ(indices_of(rest_of(epoch)), up_to(size) | std::views::drop(1) | std::ranges::to<Indices>());
  EXPECT_EQ(loader.stats().batches, size);
}

TEST_F(Restarts, AtAnyMessageChangeNothing) {
  const auto run = [this] {
    auto seen = std::vector<double>(list_folder(folder_.root(), options().client).paths.size());
    Loader loader(augmented(Weighted{.floor = 0.1}));
    loader.set_weights(only({1, 2, 3, 4, 5}));
    seen.append_range(coming_indices(loader));
    seen.append_range(train(loader, 2));
    return seen;
  };
  const auto expected = run();
  int message = 0;
  do {
    daemon_.kill();
    daemon_.start(with_shim(++message));
    ASSERT_EQ(supervise({}, run), expected) << "message " << message;
  } while (deaths_ > 0);
  EXPECT_GT(message, 10);
  daemon_.kill();
}

TEST_F(Restarts, AfterAStopALoaderRaisesThoughAnotherDaemonIsThere) {
  Loader loader(options({}, 1));
  auto epoch = loader.iterate();
  const auto held = epoch.next().value();
  daemon_.link()->tell(wire::Stop());
  ASSERT_TRUE(eventually([this] { return daemon_.has_ended(); }));
  daemon_.start();
  EXPECT_TRUE(fails_with<DaemonError>("was stopped", [&] { epoch.next(); }));
  EXPECT_TRUE(fails_with<DaemonError>("was stopped", [&] { loader.peek(); }));
  checked(held);
}

TEST_F(Restarts, ADaemonThatStaysAwayIsAnErrorUntilItIsBack) {
  Loader loader(impatient());
  auto epoch = loader.iterate();
  Batches batches{epoch.next().value()};
  const auto go_on = [&] {
    while (auto batch = epoch.next()) batches.push_back(checked(std::move(*batch)));
  };
  daemon_.kill();
  EXPECT_TRUE(fails_with<DaemonError>("has died. None has taken its place within 3 s", go_on));
  daemon_.start();
  go_on();
  EXPECT_EQ(indices_of(batches), up_to(size));
}

TEST_F(Restarts, TheWaitForADaemonCanBeInterrupted) {
  bool interrupt = false;
  auto settings = options();
  settings.client.on_wait = [&] {
    if (interrupt) throw std::runtime_error("Ctrl-C");
  };
  Loader loader(settings);
  run_epoch(loader);
  daemon_.terminate();
  interrupt = true;
  EXPECT_TRUE(fails_with<std::runtime_error>("Ctrl-C", [&] { loader.peek(); }));
}

TEST_F(Restarts, ADaemonThatHangsInMidEpochIsAnError) {
  Loader loader(impatient());
  auto epoch = loader.iterate();
  epoch.next();
  ::kill(daemon_.process(), SIGSTOP);
  EXPECT_TRUE(fails_with<DaemonError>("no sign of life", [&] { rest_of(epoch); }));
  daemon_.kill();
}

TEST_F(Restarts, ADaemonThatHangsIsAnErrorThoughSignalsCutEveryWaitShort) {
  std::signal(SIGURG, [](int) {});
  const std::jthread profiler([trainer = ::pthread_self()](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10)))
      ::pthread_kill(trainer, SIGURG);
  });
  Loader loader(impatient());
  loader.peek();
  ::kill(daemon_.process(), SIGSTOP);
  EXPECT_TRUE(fails_with<DaemonError>("no sign of life", [&] { rest_of(loader.iterate()); }));
  daemon_.kill();
}

TEST_F(Restarts, FilesThatWereAddedMeanwhileAreAnErrorAndNotAnotherOrder) {
  Loader loader(options());
  run_epoch(loader);
  std::filesystem::copy_file(folder_.path(name_of(0)), folder_.path("0/new.bmp"));
  daemon_.restart();
  EXPECT_TRUE(fails_with<DataError>("have been added to", [&] { run_epoch(loader); }));
}

}  // namespace
}  // namespace ringfeed::test
