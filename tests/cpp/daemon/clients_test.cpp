// No client, however it behaves, disturbs the others.

#include <fcntl.h>

#include <atomic>
#include <future>

#include "../support/raw_frames.hpp"
#include "served.hpp"
#include "spec/encoding.hpp"

namespace ringfeed::test {
namespace {

/// Beside each test a loader runs epochs, and checks every batch.
class Clients : public Served {
 protected:
  Clients() {
    run_epoch(bystander_);
    running_ = std::async(std::launch::async, [this] {
      for (bool last = false; !last;) {
        last = done_;
        EXPECT_EQ(run_epoch(bystander_), up_to(size));
      }
    });
  }
  void TearDown() override {
    done_ = true;
    running_.get();
  }

  wire::Prepare description() const {
    return {.dataset = wire::Blob::copy_of(spec::serialize(options().dataset)),
            .sampler = wire::Blob::copy_of(spec::serialize(Sampler(Weighted())))};
  }

 private:
  Loader bystander_{options()};
  std::atomic<bool> done_ = false;
  std::future<void> running_;
};

TEST_F(Clients, GarbageEndsOnlyItsOwnConnection) {
  const auto stalled = connect_and_send(daemon_.socket(), bytes_of({.body_bytes = 100}));
  for (const auto& garbage :
       {std::string("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), bytes_of({.version = 0}), bytes_of({.descriptors = 1}),
        bytes_of({.body_bytes = UINT32_MAX}), framed(""), framed("\xc1"), framed(std::string(30'000, '\x91')),
        framed(wire::pack(wire::Reply(wire::Done())).body)}) {
    expect_hangup(daemon_.socket(), garbage);
  }
}

TEST_F(Clients, ARequestOutOfTurnOrRangeIsRefusedAndTheConnectionGoesOn) {
  const auto link = daemon_.link();
  const auto junk = wire::Blob::copy_of("junk");
  const auto expect_refused = [&](const std::vector<wire::Request>& requests) {
    for (const auto& request : requests) EXPECT_THROW(link->call(request), Error) << "kind " << request.index();
  };
  auto empty_batches = description();
  empty_batches.batching.batch_size = 0;
  auto unreadable = description();
  unreadable.dataset = junk;
  auto odd_log = description();
  odd_log.crash_log = junk.fd();
  expect_refused({wire::Start(), wire::Preview(), wire::Merge(), wire::Offer(), wire::Await(), wire::Prepare(),
                  wire::Linger(), wire::Join{.rank = 1}, wire::Join{.meeting = -1}, wire::Join{.meeting = INT64_MAX},
                  empty_batches, unreadable, odd_log});

  link->call(description());
  const std::vector negative(size, -1.0);
  expect_refused({wire::Start{.step = -1}, wire::Start{.step = size}, wire::Start{.key = {.weights = junk}},
                  wire::Start{.key = {.weights = wire::Blob::copy_of(std::as_bytes(std::span(negative)))}}});
  const auto no_list = description().sampler;
  expect_refused({wire::Start{.key = {.piece = {.list = no_list}}},
                  wire::Start{.key = {.piece = {.list = no_list, .keys = junk}}}});
  EXPECT_EQ(link->call<wire::Started>(wire::Start()).slots, Daemon::slots);
}

TEST_F(Clients, OneThatOverwritesItsRingHarmsOnlyItself) {
  const auto link = daemon_.link();
  link->call(description());
  spec::Random random(1, 0, spec::Purpose::order);
  for (const auto epoch : up_to(20)) {
    const auto started = link->call<wire::Started>(wire::Start{.key = {.epoch = epoch}, .prefetch_next_epoch = true});
    EXPECT_EQ(::ftruncate(started.ring.get(), 0), -1);
    // Half of the words are zero, which marks a slot as free.
    std::vector<std::uint32_t> words(2048);
    for (auto& word : words) word = random.below(2) * random.bits();
    const auto bytes = std::as_bytes(std::span(words));
    EXPECT_EQ(::pwrite(started.ring.get(), bytes.data(), bytes.size(), 0), std::ssize(bytes));
  }
}

TEST_F(Clients, OneWhoseStorageHangsUnderEveryWorkerHoldsUpNoOtherAndThenGoesOn) {
  // Opening a file waits while someone holds a lease on it. The first is free, so the daemon has no warning.
  const Scratch remote;
  Images images;
  std::vector<wire::Fd> leases;
  for (const auto index : up_to(size)) {
    const auto& path = images.paths.emplace_back(remote.path(std::to_string(index)));
    images.labels.push_back(label_of(index));
    std::filesystem::copy_file(folder_.path(name_of(index)), path);
    if (index == 0) continue;
    const int fd = leases.emplace_back(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open a file").get();
    ::fcntl(fd, F_SETSIG, SIGURG);  // Which is ignored, where SIGIO would end this process.
    if (::fcntl(fd, F_SETLEASE, F_WRLCK) != 0) GTEST_SKIP() << "this file system has no leases";
  }
  auto settings = options({}, size);
  settings.dataset = images;
  Loader held_up(settings);
  auto epoch = std::async(std::launch::async, [&] { return run_epoch(held_up); });
  const auto is_awaited = [](const wire::Fd& lease) { return ::fcntl(lease.get(), F_GETLEASE) != F_WRLCK; };
  EXPECT_TRUE(eventually([&] { return std::ranges::count_if(leases, is_awaited) >= 2; }));

  Loader other(options());
  for (int turn = 0; turn < 5; ++turn) EXPECT_EQ(run_epoch(other), up_to(size));
  EXPECT_EQ(epoch.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  leases.clear();
  EXPECT_EQ(epoch.get(), up_to(size));
}

TEST_F(Clients, LoadersMadeAndDroppedLeaveNothingBehind) {
  const auto descriptors = daemon_.count("fd");
  const auto threads = daemon_.count("task");
  const auto ring_bytes = daemon_.status().ring_bytes;
  for (const auto turn : up_to(60)) {
    Loader loader(options(Weighted{.weights = only({turn % size})}));
    if (turn % 3 == 0) {
      EXPECT_EQ(loader.size(), 6);
    } else if (turn % 3 == 1) {
      EXPECT_EQ(checked(*loader.begin()).indices, Indices(4, turn % size));
    } else {
      EXPECT_EQ(run_epoch(loader), Indices(size, turn % size));
    }
  }
  EXPECT_TRUE(eventually([&] { return daemon_.status().loaders.size() == 1; }));
  EXPECT_EQ(daemon_.status().ring_bytes, ring_bytes);
  EXPECT_TRUE(eventually([&] { return daemon_.count("fd") <= descriptors && daemon_.count("task") <= threads; }));
}

TEST_F(Clients, OneThatComesJustAsOthersGoIsServed) {
  std::vector<std::future<void>> visitors(4);
  for (auto& visitor : visitors) {
    visitor = std::async(std::launch::async, [this] {
      for (int visit = 0; visit < 250; ++visit) ASSERT_NO_THROW(daemon_.link()->call<wire::Prepared>(description()));
    });
  }
}

}  // namespace
}  // namespace ringfeed::test
