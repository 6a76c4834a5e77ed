// The CPU time of each transform that follows the crop, on 224 x 224 pixels that are already decoded.

#include <benchmark/benchmark.h>

#include <algorithm>

#include "image/pipeline.hpp"

namespace {

using namespace ringfeed;

void add_steps(const char* name, const std::vector<Transform>& steps) {
  const auto measure = [pipeline = image::Pipeline(steps, {})](benchmark::State& state) {
    constexpr image::Extent extent{224, 224};
    spec::Random noise(0, 0, spec::Purpose::order);
    std::vector<std::uint8_t> levels(std::size_t{3} * extent.height * extent.width);
    std::ranges::generate(levels, [&] { return 20 + noise.below(200); });
    const image::Planes planes{levels.data(), 3, extent};
    std::vector<std::byte> out(pipeline.plan(planes, noise).outputs().front().bytes());
    for (std::uint64_t position = 0; [[maybe_unused]] const auto iteration : state) {
      const spec::Random random(0, 0, spec::Purpose::augmentation, position++);
      pipeline.plan(planes, random).render(planes, std::array{std::span(out)});
    }
  };
  benchmark::RegisterBenchmark(name, measure)->Iterations(500)->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  add_steps("brightness", {color_jitter{.brightness = {0.4}}});
  add_steps("contrast", {color_jitter{.contrast = {0.4}}});
  add_steps("saturation", {color_jitter{.saturation = {0.4}}});
  add_steps("hue", {color_jitter{.hue = {0.1}}});
  add_steps("hue_on_tensor", {pil_to_tensor{}, color_jitter{.hue = {0.1}}});
  add_steps("grayscale", {grayscale{3}});
  add_steps("solarize", {random_solarize{128, 1}});
  add_steps("autocontrast", {random_autocontrast{1}});
  add_steps("equalize", {random_equalize{1}});
  add_steps("sharpness", {random_adjust_sharpness{2, 1}});
  add_steps("blur", {gaussian_blur{{23}}});
  add_steps("rotation_nearest", {random_rotation{{45}}});
  add_steps("rotation_bilinear", {random_rotation{{45}, Interpolation::bilinear}});
  add_steps("rotation_bicubic", {random_rotation{{45}, Interpolation::bicubic}});
  add_steps("trivial_augment", {trivial_augment_wide{}});
  add_steps("trivial_augment_bilinear", {trivial_augment_wide{.interpolation = Interpolation::bilinear}});
  add_steps("rand_augment", {rand_augment{}});
  add_steps("auto_augment", {auto_augment{}});
  add_steps("float32", {to_tensor{}});
  add_steps("float32_channels_last", {to_tensor{}, channels_last{}});
  add_steps("bfloat16", {to_dtype{DType::bfloat16}});
  add_steps("float32_erased", {to_tensor{}, random_erasing{1}});
  add_steps("float32_erased_with_noise", {to_tensor{}, random_erasing{.p = 1, .random = true}});
  benchmark::RunSpecifiedBenchmarks();
}
