#include <fmt/format.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "image/raster.hpp"
#include "plain_jpeg.hpp"
#include "samples.hpp"

namespace ringfeed::image::test {
namespace {

/// Patches that are flat, faintly noisy or wild, so that blocks and rows differ widely in length.
Picture patchwork(Extent extent, spec::Random& random) {
  Picture picture = noise(extent);
  const int salt = between(random, 0, 1000);
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      const int patch = (y / 23 * 7 + x / 37 + salt) * 26543 % 1009;
      for (std::uint8_t& value : std::span(&picture.rgb[picture.index(y, x)], 3)) {
        value = patch + (value >> patch % 9);
      }
    }
  }
  return picture;
}

JpegOptions random_options(spec::Random& random) {
  constexpr std::pair<int, int> samplings[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {3, 2}, {4, 2}, {2, 4}};
  constexpr J_COLOR_SPACE spaces[] = {JCS_YCbCr, JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB, JCS_CMYK};
  constexpr int qualities[] = {5, 75, 95, 100};
  constexpr unsigned intervals[] = {0, 0, 0, 0, 1, 3, 8, 50};
  const J_COLOR_SPACE space = spaces[random.below(5)];
  // An MCU has at most ten blocks.
  const auto [across, down] = samplings[random.below(space == JCS_CMYK ? 7 : 9)];
  return {.across = across,
          .down = down,
          .restart_interval = intervals[random.below(8)],
          .space = space,
          .quality = qualities[random.below(4)],
          .optimise = random.below(2) == 0};
}

std::string random_jpeg(spec::Random& random, int longest_side, bool progressive = false) {
  const Extent extent{between(random, 1, longest_side), between(random, 1, longest_side)};
  const Picture picture = patchwork(extent, random);
  JpegOptions options = random_options(random);
  options.progressive = progressive;
  return padded(jpeg(picture, options));
}

/// Goes to our own stage directly, so that libjpeg cannot step in for it.
void expect_our_stage_to_decode(Bytes file, spec::Random& random, int boxes) {
  const auto expected = PlainJpeg::of(file);
  ASSERT_TRUE(expected);
  Decompressor learner(file);
  const EntryPoints points = SequentialJpeg(learner).learn_entry_points();
  Scratch scratch;
  for (int i = 0; i < boxes; ++i) {
    const Box box = i < 2 ? Box{0, 0, expected->extent} : random_box(expected->extent, random);
    Decompressor library(file);
    const bool enters = i % 2 == 1 && !points.points.empty();
    ASSERT_TRUE(expected->shows(box, SequentialJpeg(library).decode(box, enters ? &points : nullptr, scratch)))
        << fmt::format("{} x {} at {}, {}", box.extent.height, box.extent.width, box.top, box.left);
  }
}

TEST(Jpeg, OurHuffmanStageGivesLibjpegsPixels) {
  spec::Random random = seeded(1);
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    hwy::SetSupportedTargetsForTest(trial % 4 == 0 ? HWY_STATIC_TARGET : 0);
    expect_our_stage_to_decode(random_jpeg(random, trial % 5 == 0 ? 20 : 200), random, 10);
  }
}

TEST(Jpeg, AProgressiveFilesCropsAreLibjpegs) {
  spec::Random random = seeded(9);
  for (int trial = 0; trial < 100; ++trial) {
    std::string file = random_jpeg(random, 100, true);
    ASSERT_TRUE(agrees_with_libjpeg(file, random)) << trial;
    // Without its last scans, it gets smoothed.
    for (int i = 0; i <= trial % 5; ++i) file.resize(file.rfind("\xff\xda"));
    ASSERT_TRUE(agrees_with_libjpeg(file + "\xff\xd9", random)) << trial;
  }
}

TEST(Jpeg, ScansAndRowsMayBeLongerThanALaneCanCount) {
  spec::Random random = seeded(2);
  const std::string file = jpeg(noise({17, 16000}), {.across = 1, .down = 1, .quality = 100});
  ASSERT_GT(file.size(), 3 << 18);
  expect_our_stage_to_decode(file, random, 4);
}

TEST(Jpeg, AFlatImageDecodesThoughGuessingLanesNeverFallIntoStep) {
  spec::Random random = seeded(3);
  Picture picture{{1000, 1000}};
  picture.rgb.assign(picture.index(1000, 0), 77);
  for (const bool optimise : {false, true})
    expect_our_stage_to_decode(jpeg(picture, {.optimise = optimise}), random, 4);
}

TEST(Jpeg, DamagedFilesGiveWhatLibjpegGives) {
  spec::Random random = seeded(4);
  for (int trial = 0; trial < 300; ++trial) {
    const std::string intact = random_jpeg(random, 100, trial % 4 == 0);
    for (int damage = 0; damage < 12; ++damage) {
      std::string file = intact;
      const std::size_t at = random.below(file.size() - SequentialJpeg::min_bytes);
      if (damage % 4 == 0) file[at] = static_cast<char>(random.bits());
      if (damage % 4 == 1) file.erase(at, 1 + random.below(40));
      if (damage % 4 == 2) file.insert(at, {'\xff', static_cast<char>(0xd0 + random.below(10))});
      if (damage % 4 == 3) file.insert(at, std::string_view("\xff\0\xff\0\xff\xff\0", 1 + random.below(7)));
      ASSERT_TRUE(agrees_with_libjpeg(file, random, 1 << 16)) << trial << ", " << damage;
    }
  }
}

TEST(Jpeg, EntryPointsTakeAboutAHundredthOfTheFile) {
  const std::string file = jpeg(noise({375, 500}));
  EXPECT_NEAR(100.0 * open_jpeg(file)->learn_entry_points()->size_in_bytes() / file.size(), 1, 0.4);
  EXPECT_EQ(open_jpeg(jpeg(noise({64, 64}), {.progressive = true}))->learn_entry_points(), nullptr);
}

TEST(Jpeg, EntryPointsOfAnotherFileAreIgnored) {
  spec::Random random = seeded(5);
  const std::string file = jpeg(patchwork({190, 190}, random));
  const auto decoder = open_jpeg(file);
  const auto others = open_jpeg(jpeg(patchwork({190, 190}, random)))->learn_entry_points();
  ASSERT_NE(others, nullptr);
  decoder->use_entry_points(others);
  Scratch scratch;
  const Box box{40, 40, {50, 50}};
  EXPECT_TRUE(PlainJpeg::of(file)->shows(box, decoder->decode(box, scratch)));
}

// The address sanitizer has the last word here.
TEST(Jpeg, WrongEntryPointsThatPassForRightOnesAreHarmless) {
  spec::Random random = seeded(6);
  Scratch scratch;
  for (int trial = 0; trial < 200; ++trial) {
    const std::string file = random_jpeg(random, 100);
    const auto right = open_jpeg(file)->learn_entry_points();
    if (!right) continue;
    auto wrong = std::make_shared<EntryPoints>(*right);
    for (EntryPoint& point : wrong->points) point.bit = random.below(trial % 2 == 0 ? 8 * file.size() : 1ULL << 32);
    if (trial % 3 == 0) wrong->points.resize(random.below(wrong->points.size()));
    if (trial % 5 == 0) wrong->columns = {between(random, -20, 20), between(random, -20, 20)};
    const auto decoder = open_jpeg(file);
    decoder->use_entry_points(wrong);
    const Box box = random_box(decoder->extent(), random);
    EXPECT_EQ(decoder->decode(box, scratch).extent, box.extent);
  }
}

TEST(Jpeg, ARasterGivesTheFilesPixels) {
  spec::Random random = seeded(7);
  const std::string file = jpeg(noise({45, 67}));
  const Raster raster(*open_jpeg(file));
  Scratch scratch;
  for (int trial = 0; trial < 10; ++trial) {
    const Box box = random_box({45, 67}, random);
    EXPECT_TRUE(PlainJpeg::of(file)->shows(box, raster.open()->decode(box, scratch)));
  }
}

TEST(Jpeg, PublicFilesGiveLibjpegsPixels) {
  const char* data = std::getenv("RINGFEED_TEST_DATA");
  if (!data) GTEST_SKIP() << "RINGFEED_TEST_DATA is not set";
  spec::Random random = seeded(8);
  for (const std::string_view folder : {"photos", "jpeg-variants", "jpegsuite"}) {
    int count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(std::filesystem::path(data) / folder)) {
      if (entry.path().extension() != ".jpg" && entry.path().extension() != ".JPEG") continue;
      SCOPED_TRACE(entry.path());
      const std::string file = (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
      EXPECT_TRUE(agrees_with_libjpeg(padded(file), random));
      if (folder == "photos") {
        Decompressor library(file);
        if (SequentialJpeg::takes(library)) expect_our_stage_to_decode(file, random, 4);
      }
      ++count;
    }
    EXPECT_GT(count, 0) << folder;
  }
}

}  // namespace
}  // namespace ringfeed::image::test
