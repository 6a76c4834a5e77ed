// The leases of a pinned ring, against a GPU whose progress the test decides.

#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <set>
#include <thread>

#include "../support/checks.hpp"
#include "client/lender.hpp"
#include "ringfeed/batch.hpp"

namespace ringfeed::test {
namespace {

/// A fence covers the work that was queued before it.
struct ManualGpu : client::Gpu {
  struct Point : client::Fence {
    explicit Point(ManualGpu& gpu) : gpu(gpu), work(gpu.queued) {}
    bool has_passed() const override { return gpu.done >= work; }
    void wait() const override { gpu.done = std::max(gpu.done, work); }
    ManualGpu& gpu;
    int work;
  };

  std::shared_ptr<void> pin(std::span<std::byte> memory) override {
    ++attempts;
    if (refuses) throw Error("out of memory");
    if (!is_in_use) return {};
    pinned = memory;
    return {memory.data(), [this](void*) {
              pinned.back() = {};  // It must still be mapped.
              pinned = {};
            }};
  }

  std::shared_ptr<const client::Fence> fence() override {
    ++fences;
    return refuses ? nullptr : std::make_shared<Point>(*this);
  }

  bool is_in_use = true;
  bool refuses = false;
  int queued = 0, done = 0, attempts = 0, fences = 0;
  std::span<std::byte> pinned;
};

class PinnedRing : public testing::Test {
 protected:
  static constexpr std::uint32_t slots = 5;
  static constexpr std::size_t bytes = 1000;

  std::shared_ptr<std::byte> batch_in(std::uint32_t slot) const { return lender_->lease(slot).hand_out(0, bytes, 1); }
  bool is_free(std::uint32_t slot) const { return lender_->ring().slot(slot).state == wire::SlotState::free; }
  void pin() const { ASSERT_EQ(lender_->pin(pinner_), std::nullopt); }

  const std::shared_ptr<ManualGpu> gpu_ = std::make_shared<ManualGpu>();
  const std::shared_ptr<client::Pinner> pinner_ = std::make_shared<client::Pinner>(gpu_);
  std::optional<client::Lender> lender_{{{wire::Ring::allocate(slots, bytes), slots, bytes}, 2}};
};

TEST_F(PinnedRing, IsPinnedOnceAndInFullAsSoonAsAGpuIsInUse) {
  gpu_->is_in_use = false;
  pin();
  EXPECT_FALSE(lender_->is_pinned());
  auto earlier = batch_in(0);
  gpu_->is_in_use = true;
  pin();
  pin();
  EXPECT_EQ(gpu_->attempts, 2);
  EXPECT_EQ(gpu_->pinned.data(), earlier.get());
  EXPECT_EQ(&gpu_->pinned.back(), &lender_->ring().data(slots - 1).back());
  earlier.reset();
  EXPECT_FALSE(is_free(0));
  pinner_->drain();
}

TEST_F(PinnedRing, ADroppedSlotWaitsForAFenceThatIsSetAfterTheDrop) {
  pin();
  auto late = batch_in(1);
  batch_in(0);
  EXPECT_EQ(gpu_->fences, 0);
  lender_->collect();
  EXPECT_FALSE(is_free(0));

  gpu_->queued = 1;
  pinner_->fence();
  gpu_->queued = 2;
  std::thread([&] { late.reset(); }).join();
  EXPECT_FALSE(is_free(0));
  gpu_->done = 1;
  pinner_->fence();
  EXPECT_TRUE(is_free(0));
  EXPECT_FALSE(is_free(1));
  gpu_->done = 2;
  lender_->collect();
  EXPECT_TRUE(is_free(1));
  pinner_->fence();
  EXPECT_EQ(gpu_->fences, 2);
}

TEST_F(PinnedRing, ASlotThatNoGpuCanBeReadingIsFreeAtOnce) {
  pin();
  const auto labels = lender_->lease(0).hand_out(0, 8, 1);
  EXPECT_TRUE(is_free(0));
  auto uploaded = batch_in(1);
  auto others = batch_in(2);
  {
    const CopiesDone done;
    uploaded.reset();
    std::thread([&] { others.reset(); }).join();
  }
  batch_in(3);
  EXPECT_TRUE(is_free(1));
  EXPECT_FALSE(is_free(2));
  EXPECT_FALSE(is_free(3));
  pinner_->drain();
}

TEST_F(PinnedRing, OutlivesItsLoaderUntilTheGpuIsDone) {
  pin();
  batch_in(0);
  gpu_->queued = 1;
  lender_.reset();
  pinner_->fence();
  EXPECT_FALSE(gpu_->pinned.empty());
  pinner_->drain();
  EXPECT_EQ(gpu_->done, 1);
  EXPECT_TRUE(gpu_->pinned.empty());
  EXPECT_FALSE(pinner_->holds_any());
}

TEST_F(PinnedRing, AFailureToPinIsToldOnceAndLeavesAnOrdinaryRing) {
  gpu_->refuses = true;
  EXPECT_TRUE(lender_->pin(pinner_).value().ends_with("each batch takes a copy: out of memory"));
  pin();
  EXPECT_EQ(gpu_->attempts, 1);
  batch_in(0);
  EXPECT_TRUE(is_free(0));
}

TEST_F(PinnedRing, AFenceThatFailsFreesNothing) {
  pin();
  batch_in(0);
  gpu_->refuses = true;
  pinner_->drain();
  EXPECT_FALSE(is_free(0));
  gpu_->refuses = false;
  pinner_->fence();
  EXPECT_TRUE(is_free(0));
}

TEST_F(PinnedRing, AForkedChildFreesNoSlot) {
  pin();
  auto batch = batch_in(0);
  batch_in(1);
  const auto child = ::fork();
  if (child == 0) {
    batch.reset();
    pinner_->drain();
    ::_exit(0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(is_free(0));
  EXPECT_FALSE(is_free(1));
  batch.reset();
  pinner_->drain();
}

TEST_F(PinnedRing, EveryCopyGetsItsBytesAndASlotIsAlwaysFreeHoweverFarTheGpuLags) {
  pin();
  std::mt19937 dice(0);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::shared_ptr<std::byte>> kept;
  std::vector<std::pair<const std::byte*, std::byte>> copies;
  std::set<bool> was_copied;
  for (int step = 0; step < 5000; ++step) {
    if (dice() % 4 != 0) pinner_->fence();
    std::uint32_t slot = 0;
    while (slot < slots && !is_free(slot)) ++slot;
    ASSERT_LT(slot, slots);
    const auto value = static_cast<std::byte>(step);
    lender_->ring().data(slot)[0] = value;

    auto lease = lender_->lease(slot);
    kept.push_back(lease.hand_out(0, bytes, 1));
    was_copied.insert(lease.was_copied());
    if (!lease.was_copied()) copies.emplace_back(kept.back().get(), value);
    gpu_->queued = static_cast<int>(copies.size());
    std::erase_if(kept, [&](const auto&) { return dice() % 3 != 0; });
    for (; gpu_->done < gpu_->queued && dice() % 3 == 0; ++gpu_->done) {
      ASSERT_EQ(*copies[gpu_->done].first, copies[gpu_->done].second);
    }
  }
  EXPECT_EQ(was_copied.size(), 2);
  EXPECT_GT(gpu_->done, 500);
  kept.clear();
  pinner_->drain();
}

}  // namespace
}  // namespace ringfeed::test
