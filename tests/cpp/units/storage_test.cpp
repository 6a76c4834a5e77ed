// Storage that is slow, hangs, or is cut short under a mapping.

#include <atomic>
#include <cstring>
#include <deque>
#include <functional>
#include <future>
#include <utility>

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "engine/feed.hpp"
#include "plan/scheme.hpp"
#include "ringfeed/error.hpp"
#include "sources/mapping.hpp"
#include "sources/stalls.hpp"

namespace ringfeed::test {
namespace {

using namespace std::chrono_literals;

/// Each sample is its own index, on storage that calls `wait` for each read.
class Remote : public sources::Source {
 public:
  static constexpr std::int64_t samples = 64;
  using Wait = std::function<void(std::int64_t)>;

  explicit Remote(Wait wait) : wait_(std::move(wait)) {}

  std::int64_t size() const override { return samples; }
  std::string fingerprint() const override { return {}; }
  std::span<const std::int64_t> labels() const override { return {}; }
  std::string title() const override { return {}; }
  bool is_current() const override { return true; }
  std::string name_of(std::int64_t) const override { return {}; }
  bool is_unchanged(std::int64_t, const sources::FileStamp&) const override { return true; }
  sources::SampleType type_of(std::int64_t, spec::Random, cache::Want) const override { return {{DType::int64}}; }

  sources::Fetched fetch(std::int64_t index, cache::Want) const override {
    ++reads;
    const sources::StorageCall call;
    wait_(index);
    return {std::make_shared<const std::int64_t>(index), fetched_bytes};
  }

  void read(sources::Requests requests, sources::Reading& reading) const override {
    for (const auto [index, sample] : requests) {
      auto content = reading.take_fetched(sample);
      if (!content) content = fetch(index, {}).content;
      std::memcpy(reading.place(sample, {{DType::int64}})[0].data(), content.get(), sizeof index);
    }
  }

  mutable std::atomic<std::int64_t> reads = 0;
  std::size_t fetched_bytes = 8;

 private:
  Wait wait_;
};

class SlowStorage : public testing::Test {
 protected:
  static constexpr std::uint32_t slots = 4;
  static constexpr std::int64_t batch_size = Remote::samples / slots;

  /// Starts an epoch that just fills its ring.
  std::unique_ptr<engine::Feed> start(std::shared_ptr<const Remote> source) {
    auto feed = std::make_unique<engine::Feed>(pool_, rings_.grant(16384, batch_size, 1), batches_);
    const auto draft = std::make_shared<const plan::Draft>(plan::Draft{plan::sequential_order(Remote::samples)});
    const engine::Course course{std::move(source), plan::Plan(draft, {}, {.batch_size = batch_size})};
    feed->start(std::make_shared<const engine::Course>(course), 0);
    return feed;
  }

  static Indices epoch_of(const engine::Feed& feed) {
    const auto& ring = feed.grant().ring;
    Indices values(Remote::samples);
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
      if (!eventually([&] { return ring.slot(slot).state == wire::SlotState::filled; })) return {};
      std::memcpy(&values.at(ring.slot(slot).label.step * batch_size), ring.data(slot).data(), batch_size * 8);
    }
    return values;
  }

  std::shared_ptr<Remote> fast() {
    return std::make_shared<Remote>([](std::int64_t) {});
  }

  std::promise<void> recovery_;
  const std::shared_future<void> recovered_ = recovery_.get_future();
  std::atomic<int> waiting_ = 0;

 private:
  std::atomic<std::int64_t> batches_ = 0;
  engine::RingBudget rings_{{.bytes = 1 << 20, .slots = slots, .lock = false}};
  engine::Pool pool_{1};
};

TEST_F(SlowStorage, ManyReadsWaitAtOnceAcrossBatchesWhileTheOneWorkerServesOthers) {
  const auto source = std::make_shared<Remote>([this](std::int64_t index) {
    if (index == 0) return std::this_thread::sleep_for(1ms);
    ++waiting_;
    recovered_.wait();
  });
  const auto feed = start(source);
  EXPECT_TRUE(eventually([this] { return waiting_ == 32; }));
  EXPECT_EQ(epoch_of(*start(fast())), up_to(Remote::samples));
  EXPECT_EQ(waiting_, 32);
  recovery_.set_value();
  EXPECT_EQ(epoch_of(*feed), up_to(Remote::samples));
  EXPECT_EQ(source->reads, Remote::samples);
}

TEST_F(SlowStorage, WhatIsTooLargeToHoldIsReadAgain) {
  const auto source = std::make_shared<Remote>([](std::int64_t) { std::this_thread::sleep_for(200us); });
  source->fetched_bytes = 1 << 30;
  EXPECT_EQ(epoch_of(*start(source)), up_to(Remote::samples));
  EXPECT_GE(source->reads, 2 * Remote::samples);
}

TEST_F(SlowStorage, AReadThatHangsWithoutWarningHoldsUpOnlyItsOwnLoader) {
  const auto feed = start(std::make_shared<Remote>([this](std::int64_t index) {
    if (index != 5) return;
    ++waiting_;
    recovered_.wait();
  }));
  EXPECT_TRUE(eventually([this] { return waiting_ == 1; }));
  EXPECT_EQ(epoch_of(*start(fast())), up_to(Remote::samples));
  recovery_.set_value();
  EXPECT_EQ(epoch_of(*feed), up_to(Remote::samples));
}

TEST_F(SlowStorage, FastStorageIsReadOnceAndGetsNoThreads) {
  const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  const auto before = threads();
  const auto source = fast();
  const auto feed = start(source);
  EXPECT_EQ(epoch_of(*feed), up_to(Remote::samples));
  EXPECT_EQ(source->reads, Remote::samples);
  EXPECT_LE(threads(), before + 1);
}

TEST(Mapping, AFileThatIsCutShortFailsTheReadAndNotTheProcess) {
  const Scratch scratch;
  const auto path = scratch.write("rows", std::string(1 << 18, 'x'));
  const sources::Mapping mapping(path);
  std::byte last{};
  const auto copy = [&](const std::byte* file) { last = file[mapping.size() - 1]; };
  EXPECT_TRUE(mapping.read(copy) && mapping.is_current());
  EXPECT_EQ(last, std::byte{'x'});
  std::filesystem::resize_file(path, 10);
  EXPECT_FALSE(mapping.read(copy));
  EXPECT_FALSE(mapping.read(copy));
  EXPECT_FALSE(mapping.is_current());
}

TEST(Mapping, ManyFilesLeaveMappingsForTheRestOfTheProcess) {
  const Scratch scratch;
  const auto path = scratch.write("rows", "x");
  std::deque<sources::Mapping> mappings;
  while (mappings.size() < sources::Mapping::max_alive) mappings.emplace_back(path);
  EXPECT_THROW(mappings.emplace_back(path), DataError);
  mappings.pop_front();
  EXPECT_NO_THROW(mappings.emplace_back(path));
}

}  // namespace
}  // namespace ringfeed::test
