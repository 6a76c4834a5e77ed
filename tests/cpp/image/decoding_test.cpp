#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "image/decoder.hpp"
#include "plain_jpeg.hpp"
#include "samples.hpp"

namespace ringfeed::image::test {
namespace {

using namespace std::string_literals;

std::string error_of(Bytes file, const std::vector<Transform>& steps = {}, DecodeOptions options = {}) {
  try {
    load(file, steps, 0, options);
  } catch (const DataError& error) {
    return error.what();
  }
  return "";
}

std::string with_exif(const std::string& jpeg) {
  return jpeg.substr(0, 2) + "\xff\xe1\0\x22"s +
         "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"s + jpeg.substr(2);
}

/// Files whose last byte belongs to the image, but for the end markers of JPEG and PNG.
std::map<std::string, std::string> one_of_each_kind() {
  const Picture picture = noise({40, 21});
  const std::string palette = "abc\0def\0ghi\0"s;
  return {{"jpeg", with_exif(jpeg(picture))},
          {"jpeg, progressive", jpeg(picture, {.progressive = true})},
          {"jpeg, arithmetic", jpeg(picture, {.arithmetic = true})},
          {"jpeg, restarts", jpeg(picture, {.restart_interval = 1})},
          {"png", png(picture)},
          {"webp, lossy", webp(picture, false)},
          {"webp, lossless", webp(picture, true)},
          {"bmp", bmp(picture)},
          {"bmp, bit fields", bmp({2, 2}, 16, 3, "\0\xf8\0\0\xe0\x07\0\0\x1f\0\0\0"s, "12345678")},
          {"bmp, 4-bit runs", bmp({3, 4}, 4, 2, palette, "\x04\x12\0\0\0\x02\0\x01\0\x04\x12\x01"s)},
          {"bmp, 8-bit runs", bmp({2, 4}, 8, 1, palette, "\0\x03\x01\x02\x01\0\0\0\x04\x02"s)}};
}

TEST(Decoding, LosslessFormatsGiveBackTheirPixels) {
  const Picture picture = noise({13, 7});
  std::vector<std::uint8_t> planes;
  for (std::size_t c = 0; c < 3; ++c) {
    for (std::size_t i = c; i < picture.rgb.size(); i += 3) planes.push_back(picture.rgb[i]);
  }
  for (const std::string& file : {png(picture), webp(picture, true), bmp(picture)}) EXPECT_EQ(load(file), planes);
}

TEST(Decoding, EachPngFilterIsUndoneInEachColourType) {
  spec::Random random = seeded(3);
  Scratch scratch;
  for (int trial = 0; trial < 200; ++trial) {
    constexpr std::uint8_t colour_types[] = {SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA,
                                             SPNG_COLOR_TYPE_TRUECOLOR, SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
    const std::size_t channels = trial % 4 + 1;
    const Extent extent{between(random, 1, 200), between(random, 1, trial % 3 == 0 ? 3 : 60)};
    std::vector<std::uint8_t> samples(channels * extent.height * extent.width);
    // Few levels make ties for Paeth's predictor.
    for (std::uint8_t& sample : samples) sample = random.below(trial < 100 ? 256 : 5);
    const std::string file = png(samples, extent, colour_types[channels - 1], SPNG_FILTER_CHOICE_NONE << trial % 5);
    const Box box = random_box(extent, random);
    const Pixels pixels = open_png(file)->decode(box, scratch);
    for (int y = 0; y < box.extent.height; ++y) {
      for (int x = 0; x < box.extent.width; ++x) {
        const std::uint8_t* expected = &samples[((box.top + y) * extent.width + box.left + x) * channels];
        for (std::size_t c = 0; c < 3; ++c) ASSERT_EQ(pixels.at(y, x)[c], expected[channels < 3 ? 0 : c]) << trial;
      }
    }
  }
}

void expect_crops_equal_the_whole(const std::string& file, spec::Random& random) {
  Scratch for_whole;
  Scratch for_crop;
  const auto decoder = open_jpeg(file);
  const auto [height, width] = decoder->extent();
  const Pixels whole = decoder->decode({0, 0, {height, width}}, for_whole);
  for (int top = 0; top < height; ++top) {
    const int left = between(random, 0, width - 1);
    const Box box{top, left, {between(random, 1, height - top), top % 3 == 0 ? 1 : between(random, 1, width - left)}};
    const Pixels crop = open_jpeg(file)->decode(box, for_crop);
    for (int y = 0; y < box.extent.height; ++y) {
      ASSERT_EQ(std::memcmp(crop.at(y), whole.at(top + y, left), box.extent.width * pixel_bytes), 0)
          << fmt::format("{} x {} at {}, {} of {} x {}", box.extent.height, box.extent.width, top, left, height, width);
    }
  }
}

TEST(Decoding, ACropOfAJpegEqualsThatPartOfTheWhole) {
  spec::Random random = seeded(1);
  for (const auto& [across, down] : {std::pair{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {4, 2}, {1, 4}, {2, 4}, {3, 1}}) {
    for (JpegOptions options : std::vector<JpegOptions>{{},
                                                        {.progressive = true},
                                                        {.arithmetic = true},
                                                        {.restart_interval = 3},
                                                        {.space = JCS_GRAYSCALE},
                                                        {.space = JCS_RGB}}) {
      options.across = across;
      options.down = down;
      SCOPED_TRACE(fmt::format("sampling {}x{}, progressive {}", across, down, options.progressive));
      for (const Extent extent : {Extent{between(random, 64, 70), between(random, 31, 67)}, Extent{34, 3}}) {
        expect_crops_equal_the_whole(padded(jpeg(noise(extent), options)), random);
      }
    }
  }
}

TEST(Decoding, ATruncatedFileIsAnErrorWhateverTheCrop) {
  for (const auto& [kind, file] : one_of_each_kind()) {
    const std::size_t end_marker = kind.starts_with("jpeg") ? 2 : kind == "png" ? 12 : 0;
    const std::size_t needed = file.size() - end_marker;
    ASSERT_EQ(error_of(file), "") << kind;
    for (std::size_t cut = 1; cut < needed - 12; cut += 1 + cut / 40) {
      const Bytes rest = Bytes(file).substr(0, needed - cut);
      ASSERT_EQ(error_of(rest), "the file is truncated") << kind << " at " << rest.size();
      ASSERT_EQ(error_of(rest, {center_crop{1}}), "the file is truncated") << kind << " at " << rest.size();
    }
    for (std::size_t size = 0; size <= 12; ++size) EXPECT_NE(error_of(Bytes(file).substr(0, size)), "") << kind;
  }
}

TEST(Decoding, BytesAfterTheImageAreIgnored) {
  for (const auto& [kind, file] : one_of_each_kind()) EXPECT_EQ(load(file + "trailing \xff bytes"), load(file)) << kind;
}

TEST(Decoding, ADamagedFileIsAnErrorOrShowsNothingOfTheImageBefore) {
  const DecodeOptions options{.apply_exif_orientation = true, .max_pixels = std::int64_t{96} * 96};
  Picture flat{{96, 96}};
  flat.rgb.resize(flat.index(96, 0), 0);
  const std::string black = png(flat);
  flat.rgb.assign(flat.rgb.size(), 255);
  const std::string white = png(flat);

  spec::Random random = seeded(2);
  for (const auto& [kind, intact] : one_of_each_kind()) {
    testing::internal::CaptureStderr();
    for (int trial = 0; trial < 150; ++trial) {
      std::string file = intact;
      // Headers decide the most, so half the damage goes to the file's start.
      const std::size_t span = trial % 2 == 0 ? file.size() : std::min<std::size_t>(file.size(), 220);
      for (int i = 0; i <= trial % 3; ++i) file[random.below(span)] = static_cast<char>(random.bits());
      if (!error_of(file, {}, options).empty()) continue;
      load(black);
      const auto after_black = load(file, {}, 0, options);
      load(white);
      EXPECT_EQ(load(file, {}, 0, options), after_black) << kind << ", trial " << trial;
    }
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << kind;
  }
}

TEST(Decoding, AnImageAboveTheLimitIsRefused) {
  for (const auto& [kind, file] : one_of_each_kind()) {
    EXPECT_NE(error_of(file, {}, {.max_pixels = 3}).find("too large"), std::string::npos) << kind;
  }
}

TEST(Decoding, AJpegOfEndlessScansIsRefused) {
  std::string file = jpeg(noise({8, 8}), {.progressive = true});
  const std::size_t last_scan = file.rfind("\xff\xda");
  const std::string scan = file.substr(last_scan, file.size() - 2 - last_scan);
  for (int i = 0; i < 1000; ++i) file.insert(last_scan, scan);
  EXPECT_EQ(error_of(file), "cannot decode this JPEG: it has more than 1000 scans");
}

TEST(Decoding, OtherFormatsAreNamed) {
  EXPECT_EQ(error_of(""), "the file is empty");
  EXPECT_EQ(error_of("GIF89a"), "the file's format is GIF; ringfeed reads JPEG, PNG, WebP and BMP");
  EXPECT_EQ(error_of("<html>"), "the file's format is unknown; ringfeed reads JPEG, PNG, WebP and BMP");
}

}  // namespace
}  // namespace ringfeed::image::test
