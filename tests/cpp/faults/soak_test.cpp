// Two jobs train while daemon, trainers and other clients fail. `./dev soak` runs it with many more faults.

#include <any>
#include <map>

#include "../daemon/served.hpp"
#include "job.hpp"
#include "rogues.hpp"

namespace ringfeed::test {
namespace {

using namespace std::chrono_literals;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

class Soak : public Served {
 protected:
  /// What a fault returns is kept until both jobs have gone on beside it.
  using Faults = std::vector<std::pair<std::string, std::function<std::any()>>>;

  Options of_job(const std::string& name, std::uint64_t seed) const {
    auto settings = augmented(Weighted{.num_samples = 56, .floor = 0.1}, 2);
    settings.job = name;
    settings.seed = seed;
    return settings;
  }

  const Child& any_rank() { return (random_() % 2 == 0 ? steady_ : restarted_).rank(random_() % Job::ranks); }
  void pause(std::chrono::microseconds longest) { std::this_thread::sleep_for(longest * (random_() % 1000) / 1000); }

  /// A third trainer, which gets `signal` once it has come to `stage`.
  std::any visit(const std::string& stage, int signal) {
    const auto has_come = share_with_children<std::atomic<bool>>();
    const auto stay = [&] {
      *has_come = true;
      while (true) ::pause();
    };
    auto visitor = std::make_shared<Child>([&] {
      const auto handshake = stage == "in the handshake" ? rogues_.stall_in_handshake() : wire::Fd();
      if (handshake) stay();
      auto settings = of_job(fmt::format("visitor {}", ::getpid()), 0);
      if (stage == "waiting for ranks") settings.world_size = 2;
      if (stage == "waiting for a batch") {
        // More than the daemon can make, but it drops them as soon as the trainer has gone.
        settings.dataset = ImageFolder{folder_.root(), {resize{600}, resize{1}}};
        settings.sampler = Weighted{.num_samples = INT32_MAX};
        settings.batch_size = 2000;
      }
      if (stage.starts_with("waiting")) settings.client.on_wait = [&] { *has_come = true; };
      Loader loader(settings);
      const auto held = rest_of(loader.iterate());
      stay();
    });
    EXPECT_TRUE(eventually([&] { return has_come->load(); })) << stage;
    visitor->signal(signal);
    return visitor;
  }

  Faults daemon_deaths() {
    return {{"daemon killed", [this] { return daemon_.restart(SIGKILL), 0; }},
            {"daemon terminated", [this] { return daemon_.restart(SIGTERM), 0; }},
            {"daemon killed with a rank stopped", [this] {
               const auto& rank = any_rank();
               rank.signal(SIGSTOP);
               pause(5ms);
               daemon_.restart();
               rank.signal(SIGCONT);
               return 0;
             }}};
  }

  Faults other_faults() {
    const auto suspend = [this](pid_t process) {
      ::kill(process, SIGSTOP);
      pause(30ms);
      return ::kill(process, SIGCONT);
    };
    Faults faults{{"daemon stopped for a moment", [this, suspend] { return suspend(daemon_.process()); }},
                  {"rank stopped for a moment", [this, suspend] { return suspend(any_rank().process()); }},
                  {"job killed and restarted", [this] { return restarted_.start(), 0; }},
                  {"garbage", [this] { return rogues_.send_garbage(), 0; }},
                  {"oversized message", [this] { return rogues_.send_too_much(), 0; }},
                  {"client that stops reading", [this] { return rogues_.stop_reading(); }},
                  {"scribbled ring", [this] { return rogues_.scribble_on_ring(); }},
                  {"double release", [this] { return rogues_.release_twice(); }}};
    for (const std::string stage : {"in the handshake", "waiting for ranks", "waiting for a batch", "holding slots"}) {
      faults.emplace_back("trainer killed " + stage, [this, stage] { return visit(stage, SIGKILL); });
      faults.emplace_back("trainer stopped " + stage, [this, stage] { return visit(stage, SIGSTOP); });
    }
    return faults;
  }

  /// Whether every rank gets more batches than its ring could have held.
  bool jobs_go_on() const {
    const auto goal = [](const Job& job) { return job.batches() + std::int64_t{Job::ranks} * (Daemon::slots + 3); };
    const std::array goals{goal(steady_), goal(restarted_)};
    const auto has_failed = [this] { return steady_.has_lost_a_rank() || restarted_.has_lost_a_rank(); };
    return eventually(
               [&] { return has_failed() || (steady_.batches() >= goals[0] && restarted_.batches() >= goals[1]); }) &&
           !has_failed();
  }

  /// Deals `count` faults from a deck that is shuffled whenever it is used up.
  void inflict(Faults deck, int count) {
    for (std::size_t turn = 0; std::cmp_less(turn, count) && !HasFailure(); ++turn) {
      if (turn % deck.size() == 0) std::ranges::shuffle(deck, random_);
      const auto& [name, fault] = deck[turn % deck.size()];
      pause(3ms);
      const auto lasting = fault();
      ++inflicted_[name];
      // Some come while the jobs still recover from the last.
      if (!name.starts_with("daemon") || random_() % 3 != 0) {
        EXPECT_TRUE(jobs_go_on()) << "after: " << name;
      }
      EXPECT_EQ(steady_.wrong_batches() + restarted_.wrong_batches(), 0) << "after: " << name;
    }
    EXPECT_TRUE(jobs_go_on());
  }

  static void expect_flat(const char* who, pid_t process, const Holdings& early, long slack) {
    EXPECT_TRUE(eventually([&] { return Holdings(process).counts_within(early, slack); })) << who;
    const Holdings late(process);
    fmt::print("{}: {}, then {}\n", who, early.str(), late.str());
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep what is freed.
    EXPECT_LT(late.private_kib, early.private_kib + 2048) << who;
#endif
  }

  /// The daemon has opened all that it keeps once it has answered. The asker's socket and pidfd are not counted.
  Holdings when_idle() const {
    const auto link = daemon_.link();
    Holdings holdings(daemon_.process());
    holdings.descriptors -= 2;
    return holdings;
  }

  const int seed_ = setting("RINGFEED_SOAK_SEED", 1);
  std::mt19937_64 random_{static_cast<std::uint64_t>(seed_)};
  const Holdings idle_ = when_idle();
  Rogues rogues_{of_job("rogue", 0), random_()};
  Job steady_{of_job("steady", 1), Job::Loaders::kept};
  Job restarted_{of_job("restarted", 2), Job::Loaders::made_each_round};
  std::map<std::string, int> inflicted_;
};

TEST_F(Soak, NoBatchIsWrongAndNothingIsLeftBehind) {
  const int quarter = setting("RINGFEED_SOAK_FAULTS", 100) / 4;
  fmt::print("seed {}\n", seed_);
  auto all = other_faults();
  for (int copy = 0; copy < 10; ++copy) all.append_range(daemon_deaths());

  inflict(all, quarter);
  const Holdings trainer(steady_.rank(0).process());
  inflict(all, quarter);
  // One daemon lives through the second half, or its leaks could not show.
  inflict(other_faults(), quarter);
  const Holdings daemon(daemon_.process());
  inflict(other_faults(), quarter);
  ASSERT_FALSE(HasFailure());

  for (const auto& [name, count] : inflicted_) fmt::print("{:5} {}\n", count, name);
  fmt::print("{} batches were right\n", steady_.batches() + restarted_.batches());
  expect_flat("a trainer", steady_.rank(0).process(), trainer, 8);
  expect_flat("the daemon at work", daemon_.process(), daemon, INT32_MAX);
  steady_.end();
  restarted_.end();
  EXPECT_TRUE(eventually([this] { return Holdings(daemon_.process()).counts_within(idle_, 0); }));
  fmt::print("the daemon idle: {}, then {}\n", idle_.str(), Holdings(daemon_.process()).str());
  EXPECT_EQ(daemon_.status().ring_bytes, 0);
}

}  // namespace
}  // namespace ringfeed::test
