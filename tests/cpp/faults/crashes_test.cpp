// Samples on which the daemon crashes.

#include "supervised.hpp"

namespace ringfeed::test {
namespace {

class Crashes : public Supervised {
 protected:
  Crashes() {
    daemon_.kill();
    daemon_.start(with_shim());
  }
};

TEST_F(Crashes, TheSampleBecomesAnErrorThatNamesItAndCostsOneDaemon) {
  // The first of the epoch sizes the ring, and the first of a batch gives its type.
  for (const auto bad : {0, 8, 14}) {
    const auto path = folder_.write(name_of(bad), "segfault");
    Loader loader(options());
    const auto error = fmt::format("{} (index {}): the daemon has crashed on it", path, bad);
    supervise(with_shim(), [&] {
      for (int turn = 0; turn < 2; ++turn) {
        auto epoch = loader.iterate();
        for (int step = 0; step < 6; ++step) {
          if (step == bad / 4) {
            EXPECT_TRUE(fails_with<DataError>(error, [&] { epoch.next(); }));
          } else {
            EXPECT_EQ(checked(epoch.next().value()).indices.front(), 4 * step);
          }
        }
      }
    });
    EXPECT_EQ(deaths_, 1);
    paint(bad);
  }
}

TEST_F(Crashes, WithSkipItGetsTheSubstituteThatAnyBadFileWould) {
  auto settings = options();
  settings.on_error = OnError::skip;
  const auto run = [&](const char* content) {
    for (const auto bad : {5, 18}) folder_.write(name_of(bad), content);
    Loader loader(settings);
    return supervise(with_shim(), [&] { return run_epoch(loader); });
  };
  const auto expected = run("not an image");
  EXPECT_EQ(run("segfault"), expected);
  EXPECT_GE(deaths_, 1);
}

TEST_F(Crashes, ThatLeaveNoTraceEndAfterTenDaemons) {
  folder_.write(name_of(0), "kill");
  Loader loader(options());
  EXPECT_TRUE(supervise(with_shim(),
                        [&] { return fails_with<DaemonError>("So have the 9 before it", [&] { loader.peek(); }); }));
  // The last death may not have been counted yet.
  EXPECT_GE(deaths_, 9);
  EXPECT_LE(deaths_, 10);
  EXPECT_TRUE(deaths_ == 10 || eventually([this] { return daemon_.has_ended(); }));
}

}  // namespace
}  // namespace ringfeed::test
