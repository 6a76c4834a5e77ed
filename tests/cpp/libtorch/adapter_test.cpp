// The LibTorch adapter. Its argument is "cpu" or "cuda".

#include <ATen/ops/equal.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>
#include <dlfcn.h>

#include "../support/checks.hpp"
#include "ringfeed/torch_device.hpp"

namespace ringfeed::test {
namespace {

at::DeviceType device_type = at::kCPU;
constexpr std::int64_t images = 100, side = 64;

/// Image i has the label i, and so has each of its pixels.
Options numbered() {
  RawImages data{.channels = 1, .height = side, .width = side, .labels = up_to(images)};
  for (const auto index : data.labels) data.pixels.insert(data.pixels.end(), side * side, index);
  return {.dataset = data, .batch_size = 4, .sampler = Weighted{.replacement = false}, .seed = 1};
}

bool shows(const at::Tensor& pixels, const Indices& indices) {
  return at::equal(pixels.cpu(), at::tensor(indices).to(at::kByte).view({-1, 1, 1, 1}).expand_as(pixels));
}

/// Queues about a second of work on the current stream.
c10::Event occupy_gpu() {
  const auto square = at::ones({8192, 8192}, at::kCUDA);
  for (int product = 0; product < 50; ++product) square.mm(square);
  c10::Event done(at::kCUDA);
  done.record(c10::impl::VirtualGuardImpl(at::kCUDA).getStream(square.device()));
  return done;
}

TEST(OnDevice, GivesTheLoadersBatchesAndCountsEachAtItsTurn) {
  Loader loader(numbered()), plain(numbered());
  OnDevice batches(loader, device_type);
  for (int epoch = 0; epoch < 2; ++epoch) {
    auto expected = plain.iterate();
    for (const auto& batch : batches) {
      EXPECT_EQ(batch.indices, expected.next().value().indices);
      EXPECT_EQ(batch[0].device().type(), device_type);
      EXPECT_TRUE(shows(batch[0], batch.indices));
      EXPECT_TRUE(at::equal(batch[1].cpu(), at::tensor(batch.indices)));
      EXPECT_EQ(loader.state().to_bytes(), plain.state().to_bytes());
    }
    EXPECT_FALSE(expected.next());
  }
  EXPECT_EQ(loader.stats().copied, 0);
}

TEST(OnDevice, HasMergedEveryReportByTheEpochsEnd) {
  Loader loader(numbered());
  OnDevice batches(loader, device_type);
  for (const auto& batch : batches) batches.update_weights(batch, batch[1].add(1));
  for (const auto index : up_to(images)) EXPECT_EQ(loader.weights().values[index], index + 1);
}

TEST(OnDevice, LosesNoReportWhenItIsDroppedInMidEpoch) {
  Loader loader(numbered());
  Indices reported;
  for (OnDevice batches(loader, device_type); const auto& batch : batches) {
    if (device_type == at::kCUDA) occupy_gpu();
    batches.update_weights(batch, batch[1].add(1));
    reported = batch.indices;
    break;
  }
  loader.sync();
  for (const auto index : reported) EXPECT_EQ(loader.weights().values[index], index + 1);
}

TEST(OnDevice, NeverWaitsForTheTrainingStep) {
  if (device_type != at::kCUDA) GTEST_SKIP();
  Loader loader(numbered());
  OnDevice batches(loader, device_type);
  for (const bool is_warm : {false, true}) {
    const auto done = occupy_gpu();
    int step = 0;
    for (const auto& batch : batches) {
      batches.update_weights(batch, batch[1].add(1));
      EXPECT_TRUE(!is_warm || ++step != 20 || !done.query());
    }
  }
}

TEST(PinMemory, ACopyThatIsStillQueuedGetsItsBatchsBytes) {
  if (device_type != at::kCUDA) GTEST_SKIP();
  auto options = numbered();
  options.pin_memory = true;
  Loader loader(std::move(options));
  occupy_gpu();
  std::vector<std::pair<at::Tensor, Indices>> copies;
  for (const auto& batch : loader) {
    EXPECT_FALSE(copies.empty() && batch[0].needs_pinning);
    EXPECT_TRUE(as_tensor(batch[0]).is_pinned() && as_tensor(batch[1]).is_pinned());
    copies.emplace_back(as_tensor(batch[0]).to(at::kCUDA, true), batch.indices);
  }
  for (const auto& [pixels, indices] : copies) EXPECT_TRUE(shows(pixels, indices));
}

TEST(PinMemory, WarnsWithoutADriverAndGivesOrdinaryBatches) {
  if (::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) GTEST_SKIP();
  auto options = numbered();
  options.pin_memory = true;
  std::string warnings;
  options.client.on_warning = [&](const std::string& warning) { warnings += warning; };
  for (const auto& batch : Loader(std::move(options))) EXPECT_TRUE(shows(as_tensor(batch[0]), batch.indices));
  EXPECT_EQ(warnings, "pin_memory is set, but there is no CUDA driver, so batches will not be pinned.");
}

}  // namespace
}  // namespace ringfeed::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc == 2 && std::string_view(argv[1]) == "cuda") {
    // Not linked, so that this program also builds with a torch for the CPU alone.
    if (::dlopen("libtorch_cuda.so", RTLD_NOW) == nullptr) return 2;
    ringfeed::test::device_type = at::kCUDA;
  }
  return RUN_ALL_TESTS();
}
