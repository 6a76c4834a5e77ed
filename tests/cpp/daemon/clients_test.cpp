// No client, however it behaves, disturbs the others.

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <future>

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

  wire::Fd connect_and_send(const std::string& bytes) const {
    auto socket = wire::open_socket();
    EXPECT_EQ(wire::connect_socket(socket, daemon_.socket()), 0);
    EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return socket;
  }

  std::shared_ptr<client::Link> link() const { return client::Link::open(options().client, client::IfNone::fail); }

  wire::Prepare description() const {
    return {.dataset = wire::Blob::copy_of(spec::serialize(options().dataset)),
            .sampler = wire::Blob::copy_of(spec::serialize(Sampler(Weighted())))};
  }

 private:
  Loader bystander_{options()};
  std::atomic<bool> done_ = false;
  std::future<void> running_;
};

std::string bytes_of(const wire::FrameHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::string framed(const std::string& body) {
  return bytes_of({.body_bytes = static_cast<std::uint32_t>(body.size())}) + body;
}

TEST_F(Clients, GarbageEndsOnlyItsOwnConnection) {
  const auto stalled = connect_and_send(bytes_of({.body_bytes = 100}));
  for (const auto& garbage :
       {std::string("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), bytes_of({.version = 0}), bytes_of({.descriptors = 1}),
        bytes_of({.body_bytes = UINT32_MAX}), framed(""), framed("\xc1"), framed(std::string(30'000, '\x91')),
        framed(wire::pack(wire::Reply(wire::Done())).body)}) {
    const auto socket = connect_and_send(garbage);
    pollfd hangup{.fd = socket.get(), .events = POLLRDHUP};
    EXPECT_EQ(::poll(&hangup, 1, std::chrono::milliseconds(patience).count()), 1) << testing::PrintToString(garbage);
  }
}

TEST_F(Clients, ARequestOutOfTurnOrRangeIsRefusedAndTheConnectionGoesOn) {
  const auto link = this->link();
  const auto junk = wire::Blob::copy_of("junk");
  const auto expect_refused = [&](const std::vector<wire::Request>& requests) {
    for (const auto& request : requests) EXPECT_THROW(link->call(request), Error) << "kind " << request.index();
  };
  auto empty_batches = description();
  empty_batches.batching.batch_size = 0;
  auto unreadable = description();
  unreadable.dataset = junk;
  expect_refused({wire::Start(), wire::Preview(), wire::Merge(), wire::Offer(), wire::Await(), wire::Prepare(),
                  wire::Join{.rank = 1}, empty_batches, unreadable});

  link->call(description());
  const std::vector negative(size, -1.0);
  expect_refused({wire::Start{.step = -1}, wire::Start{.step = size}, wire::Start{.key = {.weights = junk}},
                  wire::Start{.key = {.weights = wire::Blob::copy_of(std::as_bytes(std::span(negative)))}}});
  EXPECT_EQ(link->call<wire::Started>(wire::Start()).slots, Daemon::slots);
}

TEST_F(Clients, OneThatOverwritesItsRingHarmsOnlyItself) {
  const auto link = this->link();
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
      for (int visit = 0; visit < 250; ++visit) ASSERT_NO_THROW(link()->call<wire::Prepared>(description()));
    });
  }
}

using Shutdown = Served;

TEST_F(Shutdown, EndsARunningEpochWithAnErrorAndLeavesItsBatchesValid) {
  Loader loader(options({}, 1));
  auto epoch = loader.iterate();
  const auto held = epoch.next().value();
  daemon_.terminate();
  EXPECT_TRUE(fails_with<DaemonError>("has shut down", [&] { epoch.next(); }));
  checked(held);
}

TEST_F(Shutdown, ADeadDaemonIsAnErrorAndNotAHang) {
  Loader loader(options({}, 1));
  auto epoch = loader.iterate();
  const auto held = epoch.next().value();
  daemon_.kill();
  EXPECT_TRUE(fails_with<DaemonError>("has died", [&] { rest_of(epoch); }));
  checked(held);
}

}  // namespace
}  // namespace ringfeed::test
