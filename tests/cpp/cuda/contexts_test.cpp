// Which GPUs the client touches, on a node with several.

#include <array>

#include "../support/checks.hpp"
#include "client/cuda.hpp"
#include "driver/driver.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::test {
namespace {

class Contexts : public testing::Test {
 protected:
  Contexts() { driver_ = {}; }

  FakeDriver& driver_ = fake_driver();
  const std::shared_ptr<client::Gpu> gpu_ = client::open_cuda();
  std::array<std::byte, 64> memory_{};
};

TEST_F(Contexts, NothingIsPinnedBeforeTheProcessUsesAGpu) {
  EXPECT_EQ(gpu_->pin(memory_), nullptr);
  driver_.is_started = false;
  EXPECT_EQ(gpu_->pin(memory_), nullptr);
  EXPECT_TRUE(driver_.active.empty());
}

TEST_F(Contexts, ARankTouchesOnlyItsOwnGpuAndLeavesItsThreadAsItWas) {
  driver_.active = {3};
  auto pinned = gpu_->pin(memory_);
  EXPECT_EQ(driver_.registered, std::set{3});
  EXPECT_TRUE(gpu_->fence()->has_passed());
  EXPECT_EQ(driver_.fenced, std::set{3});
  pinned.reset();
  EXPECT_TRUE(driver_.registered.empty());
  EXPECT_EQ(driver_.active, std::set{3});
  EXPECT_TRUE(driver_.stack.empty());
  EXPECT_EQ(driver_.capture_mode, 0);
  EXPECT_EQ(driver_.events, 0);
}

TEST_F(Contexts, AFenceCoversEveryGpuInUse) {
  driver_.active = {1, 2};
  driver_.stack = {2};
  const auto fence = gpu_->fence();
  EXPECT_EQ(driver_.events, 2);
  for (const int gpu : {1, 2}) {
    driver_.busy = {gpu};
    EXPECT_FALSE(fence->has_passed());
    fence->wait();
    EXPECT_TRUE(fence->has_passed());
  }
}

TEST_F(Contexts, OnlySettingAFenceBreaksACapture) {
  driver_.active = {0};
  auto fence = gpu_->fence();
  driver_.has_broken_a_capture = false;
  gpu_->pin(memory_).reset();
  EXPECT_TRUE(fence->has_passed());
  fence.reset();
  EXPECT_FALSE(driver_.has_broken_a_capture);
}

TEST_F(Contexts, ARefusalNamesTheDriversError) {
  driver_.active = {0};
  driver_.refusal = 2;
  EXPECT_TRUE(fails_with<Error>("CUDA_ERROR_OUT_OF_MEMORY", [&] { gpu_->pin(memory_); }));
}

}  // namespace
}  // namespace ringfeed::test
