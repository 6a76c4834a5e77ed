#include <fmt/format.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <thread>

#include "samples.hpp"

namespace ringfeed::image::test {
namespace {

using Steps = std::vector<Transform>;

normalize normalizing() { return {{0.5}, {0.25}}; }

std::optional<Extent> fixed_extent(const Steps& steps) {
  const auto outputs = Pipeline(steps, {}).fixed_outputs();
  return outputs ? std::optional(outputs->front().extent) : std::nullopt;
}

Transform any_step(spec::Random& random) {
  const Size size{between(random, 1, 45), between(random, 1, 45)};
  const auto interpolation = static_cast<Interpolation>(random.below(3));
  const Transform choices[] = {
      resize{size, interpolation},
      center_crop{size},
      random_crop{size, {between(random, 0, 9)}, true, {1, 2, 3}, static_cast<PaddingMode>(random.below(4))},
      random_resized_crop{.size = size, .interpolation = interpolation},
      random_horizontal_flip{},
      random_vertical_flip{}};
  return choices[random.below(std::size(choices))];
}

Transform any_effect(spec::Random& random) {
  const Transform choices[] = {
      color_jitter{{0.9}, {0.9}, {0.9}, {0.5}},
      random_grayscale{0.3},
      compose{{pad{{3}}, gaussian_blur{{7, 5}}}},
      random_rotation{.degrees = {180}, .interpolation = Interpolation::bilinear, .expand = true},
      random_affine{{180}, {0.5, 0.5}, {0.01, 9}, {-90, 90, -90, 90}},
      random_affine{.degrees = {0}, .shear = {90, 90, 90, 90}},
      compose{{trivial_augment_wide{}, auto_augment{}}},
      random_erasing{.p = 1, .scale = {0, 1}},
      rand_augment{.interpolation = Interpolation::bilinear}};
  return choices[random.below(std::size(choices))];
}

/// The results of many random lists of steps, one after another.
std::vector<std::uint8_t> assorted_results(int count) {
  spec::Random random = seeded(3);
  std::vector<std::uint8_t> results;
  for (int trial = 0; trial < count; ++trial) {
    const std::string file = bmp(noise({between(random, 1, 70), between(random, 1, 70)}));
    const Transform backend = trial % 2 == 0
                                  ? Transform(pil_to_tensor{})
                                  : random_rotation{.degrees = {30}, .interpolation = Interpolation::bicubic};
    for (const Steps& steps : {Steps{any_step(random), any_step(random), any_step(random)},
                               Steps{backend, any_effect(random), any_step(random), any_effect(random)}}) {
      const auto result = load(file, steps, trial);
      results.append_range(result);
    }
  }
  return results;
}

/// The mean of `value(input)` under a triangle as wide as two outputs or two inputs, whichever is more.
template <class Value>
double triangle_mean(int output, int outputs, int inputs, Value value) {
  const double scale = static_cast<double>(inputs) / outputs;
  double sum = 0;
  double weights = 0;
  for (int input = 0; input < inputs; ++input) {
    const double weight = 1 - std::abs(input + 0.5 - (output + 0.5) * scale) / std::max(scale, 1.0);
    if (weight <= 0) continue;
    sum += weight * value(input);
    weights += weight;
  }
  return sum / weights;
}

TEST(Transforms, BilinearIsTheRoundedMeanUnderATriangle) {
  for (const auto& sizes : {std::pair<Extent, Extent>{{37, 50}, {28, 33}},
                            {{9, 5}, {31, 40}},
                            {{1, 1}, {3, 5}},
                            {{90, 1}, {7, 2}},
                            {{3, 5000}, {2, 3}},
                            {{100, 100}, {1, 1}}}) {
    const Extent from = sizes.first;
    const Extent to = sizes.second;
    const Picture picture = noise(from);
    const auto result = load(bmp(picture), {resize{{to.height, to.width}}});
    for (int i = 0; i < std::ssize(result); ++i) {
      const double exact = triangle_mean(i / to.width % to.height, to.height, from.height, [&](int y) {
        return triangle_mean(i % to.width, to.width, from.width,
                             [&](int x) { return picture.rgb[picture.index(y, x) + i / (to.height * to.width)]; });
      });
      ASSERT_NEAR(result[i], exact, 0.56) << fmt::format("element {} from {} x {}", i, from.height, from.width);
    }
  }
}

TEST(Transforms, EveryInstructionSetGivesTheSameBytes) {
  const auto expected = assorted_results(150);
  std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  targets.push_back(HWY_STATIC_TARGET);
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(assorted_results(150) == expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Transforms, ThreadsDoNotDisturbEachOther) {
  const auto expected = assorted_results(40);
  std::vector<std::jthread> threads(3);
  for (auto& thread : threads) thread = std::jthread([&] { EXPECT_TRUE(assorted_results(40) == expected); });
}

TEST(Transforms, StepsTogetherEqualStepsOneByOne) {
  spec::Random random = seeded(4);
  for (int trial = 0; trial < 200; ++trial) {
    Picture picture = noise({between(random, 1, 60), between(random, 1, 60)});
    const std::string file = bmp(picture);
    Steps steps;
    while (steps.size() < 4) {
      Transform step = any_step(random);
      // Steps that draw would get other numbers when run alone.
      if (std::holds_alternative<random_crop>(step)) step = random_horizontal_flip{1};
      if (std::holds_alternative<random_resized_crop>(step)) step = random_vertical_flip{1};
      std::visit(
          [](auto& any) {
            if constexpr (requires { any.p = 1; }) any.p = 1;
          },
          step);
      steps.push_back(step);

      const auto planes = load(bmp(picture), {step});
      ASSERT_TRUE(load(file, steps) == planes) << "trial " << trial << ", step " << steps.size();
      picture = {fixed_extent({step}).value_or(picture.extent), planes};
      for (std::size_t i = 0; i < planes.size(); ++i) picture.rgb[i] = planes[i % 3 * (planes.size() / 3) + i / 3];
    }
  }
}

TEST(Transforms, EachViewIsWhatItsStepsGiveAlone) {
  const std::string file = bmp(noise({50, 70}));
  const Steps each{center_crop{8}, compose{{pad{{0, 0, 60, 0}}, center_crop{{30, 9}}, random_equalize{1}}},
                   compose{{center_crop{20}, resize{11}}}};
  const Pipeline pipeline(Steps{views{each}}, {});
  const auto decoder = pipeline.open(std::as_bytes(std::span(file)));
  const Plan plan = pipeline.plan(*decoder, seeded(0));
  EXPECT_EQ(plan.box().extent, (Extent{30, 44}));
  std::array<std::vector<std::uint8_t>, 3> results;
  std::array<std::span<std::byte>, 3> out;
  for (std::size_t i = 0; i < each.size(); ++i) {
    results[i].resize(plan.outputs()[i].bytes());
    out[i] = std::as_writable_bytes(std::span(results[i]));
  }
  plan.render(*decoder, out);
  for (std::size_t i = 0; i < each.size(); ++i) EXPECT_TRUE(results[i] == load(file, {each[i]})) << i;
}

TEST(Transforms, ValueStepsFollowTheirFormula) {
  const std::string file = bmp(noise({16, 16}));
  const auto levels = load(file);
  const auto floats = load<float>(file, {to_tensor{}, normalizing()});
  const auto doubles = load<double>(file, {to_dtype{DType::float64}, normalizing()});
  for (std::size_t i = 0; i < levels.size(); ++i) {
    ASSERT_EQ(floats[i], (static_cast<float>(levels[i]) / 255 - 0.5F) * 4);
    ASSERT_EQ(doubles[i], (levels[i] - 0.5) * 4);
  }
}

TEST(Transforms, TheExtentIsKnownAheadWhereTheStepsFixIt) {
  EXPECT_EQ(fixed_extent({resize{8}, random_horizontal_flip{}}), std::nullopt);
  EXPECT_EQ(fixed_extent({resize{8}, center_crop{5}}), (Extent{5, 5}));
  EXPECT_EQ(fixed_extent({random_crop{{4, 6}}, resize{8}}), (Extent{8, 12}));
  EXPECT_EQ(fixed_extent({center_crop{5}, compose{{pad{{1, 2}}}}, random_apply{{gaussian_blur{{3}}}}}), (Extent{9, 7}));
  EXPECT_EQ(fixed_extent({center_crop{5}, random_apply{{center_crop{4}}}}), std::nullopt);
  EXPECT_EQ(fixed_extent({random_choice{{center_crop{4}, random_resized_crop{4}}}}), (Extent{4, 4}));
  EXPECT_EQ(fixed_extent({random_choice{{center_crop{4}, center_crop{5}}}}), std::nullopt);
  EXPECT_EQ(fixed_extent({center_crop{5}, random_rotation{.degrees = {9}, .expand = true}}), std::nullopt);
  EXPECT_EQ(fixed_extent({views{{center_crop{5}, resize{5}}}}), std::nullopt);
}

TEST(Transforms, AnImageThatDoesNotSuitTheStepsIsADataError) {
  const std::string file = bmp(noise({2, 3000}));
  EXPECT_THROW(load(file, {random_crop{3}}), DataError);
  EXPECT_THROW(load(file, {resize{.size = 8, .max_size = 9}}), DataError);
  EXPECT_THROW(load(file, {resize{2000}}), DataError);
}

/// The kind of error that the steps get and the step that it names, or nothing.
std::string verdict(const Steps& steps) {
  try {
    const Pipeline pipeline(steps, {});
  } catch (const ArgumentError& error) {
    const Bytes message = error.what();
    return fmt::format("{} {}", dynamic_cast<const UnsupportedError*>(&error) ? "unsupported" : "bad",
                       message.substr(0, message.find(':')));
  }
  return "";
}

TEST(Transforms, BadArgumentsAreRefusedByName) {
  EXPECT_EQ(verdict({resize{0}}), "bad resize");
  EXPECT_EQ(verdict({resize{.size = 8, .max_size = 8}}), "bad resize");
  EXPECT_EQ(verdict({center_crop{{1, 100000}}, resize{1000}}), "bad resize");
  EXPECT_EQ(verdict({center_crop{1 << 20}}), "bad center_crop");
  EXPECT_EQ(verdict({random_crop{8, {1, 2, 3}}}), "bad random_crop");
  EXPECT_EQ(verdict({random_resized_crop{8, {1, 0.5}}}), "bad random_resized_crop");
  EXPECT_EQ(verdict({random_resized_crop{.size = 8, .ratio = {0, 1}}}), "bad random_resized_crop");
  EXPECT_EQ(verdict({random_vertical_flip{NAN}}), "bad random_vertical_flip");
  EXPECT_EQ(verdict({normalizing()}), "bad normalize");
  EXPECT_EQ(verdict({to_tensor{}, normalize{{0}, {0}}}), "bad normalize");
  EXPECT_EQ(verdict({to_tensor{}, to_tensor{}}), "bad to_tensor");
  EXPECT_EQ(verdict({pad{}}), "bad pad");
  EXPECT_EQ(verdict({color_jitter{.hue = {0.6}}}), "bad color_jitter");
  EXPECT_EQ(verdict({color_jitter{.contrast = {2, 1}}}), "bad color_jitter");
  EXPECT_EQ(verdict({grayscale{2}}), "bad grayscale");
  EXPECT_EQ(verdict({random_posterize{9}}), "bad random_posterize");
  EXPECT_EQ(verdict({gaussian_blur{{-3}}}), "bad gaussian_blur");
  EXPECT_EQ(verdict({gaussian_blur{{3}, {0}}}), "bad gaussian_blur");
  EXPECT_EQ(verdict({random_rotation{}}), "bad random_rotation");
  EXPECT_EQ(verdict({random_affine{.degrees = {0}, .scale = {0, 1}}}), "bad random_affine");
  EXPECT_EQ(verdict({random_affine{.degrees = {0}, .shear = {1, 2, 3}}}), "bad random_affine");
  EXPECT_EQ(verdict({random_erasing{.value = {}}}), "bad random_erasing");
  EXPECT_EQ(verdict({rand_augment{.magnitude = 31}}), "bad rand_augment");
  EXPECT_EQ(verdict({trivial_augment_wide{1}}), "bad trivial_augment_wide");
  EXPECT_EQ(verdict({random_choice{{resize{1}, resize{2}}, {0, 0}}}), "bad random_choice");
  EXPECT_EQ(verdict({views{}}), "bad views");
  EXPECT_EQ(verdict({views{{compose{{random_apply{{random_solarize{1, 2}}}}}}}}), "bad random_solarize");
}

TEST(Transforms, WhatWouldOnlyBeApproximatedIsUnsupported) {
  EXPECT_EQ(verdict({to_tensor{}, resize{8, Interpolation::bicubic}}), "unsupported resize");
  EXPECT_EQ(verdict({to_tensor{}, normalizing(), random_crop{8, {2}}}), "unsupported random_crop");
  EXPECT_EQ(verdict({to_tensor{}, random_crop{8, {2}, false, {0.5}}}), "unsupported random_crop");
  EXPECT_EQ(verdict({to_tensor{}, normalizing(), to_dtype{DType::uint8, true}}), "unsupported to_dtype");
  EXPECT_EQ(verdict({to_tensor{}, normalizing(), resize{7}, center_crop{8}}), "unsupported center_crop");
  EXPECT_EQ(verdict({to_tensor{}, normalizing(), resize{8}, center_crop{8}}), "");
  EXPECT_EQ(verdict({to_tensor{}, normalizing(), resize{8}, random_apply{{resize{7}}}, center_crop{8}}),
            "unsupported center_crop");
  EXPECT_EQ(verdict({to_tensor{}, random_apply{{random_erasing{}}}, resize{8}}), "unsupported resize");
  EXPECT_EQ(verdict({grayscale{}, to_tensor{}, normalize{{0, 0, 0}, {1}}}), "unsupported normalize");
  EXPECT_EQ(verdict({views{{resize{1}}}, resize{1}}), "unsupported resize");
}

}  // namespace
}  // namespace ringfeed::image::test
