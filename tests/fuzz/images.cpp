// JPEG, and BMP and PNG, which their signatures tell apart.

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "../cpp/image/plain_jpeg.hpp"
#include "../cpp/image/samples.hpp"
#include "image/orientation.hpp"
#include "image/png_chunks.hpp"
#include "target.hpp"

namespace ringfeed::fuzz {
namespace {

using namespace std::string_literals;
using image::Box;
using image::Bytes;
using image::test::noise;

constexpr Bytes png_signature = "\x89PNG\r\n\x1a\n";

Seeds with_public_files(Seeds seeds, std::initializer_list<std::string_view> endings) {
  for (const auto& path : public_files(endings)) seeds.push_back(content_of(path));
  return seeds;
}

void read_jpeg(Bytes file) {
  if (!file.starts_with("\xff\xd8\xff")) return;
  auto random = image::test::seeded(file.size());
  check(image::test::agrees_with_libjpeg(image::test::padded(file), random, most_elements));
  image::orientation_of(image::open_image(file, most_elements)->metadata());
}

Seeds jpegs() {
  Seeds seeds;
  for (const image::test::JpegOptions& options : {image::test::JpegOptions{},
                                                  {.across = 1, .down = 1, .optimise = true},
                                                  {.down = 1, .restart_interval = 3},
                                                  {.restart_interval = 5},
                                                  {.progressive = true},
                                                  {.across = 1, .down = 1, .space = JCS_GRAYSCALE},
                                                  {.space = JCS_CMYK, .quality = 20}}) {
    for (const image::Extent extent : {image::Extent{9, 17}, {90, 70}})
      seeds.push_back(image::test::jpeg(noise(extent), options));
  }
  return with_public_files(seeds, {".jpg", ".jpeg"});
}

std::string big_endian(std::size_t number) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(std::byteswap(static_cast<std::uint32_t>(number)));
  return {bytes.begin(), bytes.end()};
}

std::string png_chunk(Bytes type, Bytes data) {
  const auto body = std::string(type).append(data);
  return big_endian(data.size()) + body + big_endian(libdeflate_crc32(0, body.data(), body.size()));
}

std::string deflated(Bytes data) {
  static auto* const compressor = libdeflate_alloc_compressor(0);
  std::string stream(libdeflate_zlib_compress_bound(compressor, data.size()), '\0');
  stream.resize(libdeflate_zlib_compress(compressor, data.data(), data.size(), stream.data(), stream.size()));
  return stream;
}

/// Few mutations would get past PNG's checksums. So they are put right, and a chunk named ROWS stands for an IDAT
/// chunk before its compression.
std::string repaired_png(Bytes input) {
  std::string file(png_signature);
  for (const auto& chunk : image::png_chunks(input)) {
    file += chunk.type == "ROWS" ? png_chunk("IDAT", deflated(chunk.data)) : png_chunk(chunk.type, chunk.data);
  }
  return file.append(input.substr(std::min(file.size(), input.size())));
}

/// The box's red, green and blue, or nothing for an error.
std::optional<std::string> decoded(Bytes file, Box box) {
  image::Scratch scratch;
  std::string rgb;
  const auto decode = [&] {
    const auto decoder = image::open_image(file, most_elements);
    const auto pixels = decoder->decode(box, scratch);
    for (int y = 0; y < box.extent.height; ++y) {
      for (int x = 0; x < box.extent.width; ++x) rgb += image::as_bytes(pixels.at(y, x), image::channel_count);
    }
  };
  return succeeds(decode) ? std::optional(rgb) : std::nullopt;
}

/// What libspng alone makes of a file.
std::optional<std::string> plain_png(Bytes file, image::Extent extent) {
  const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> context(spng_ctx_new(0), spng_ctx_free);
  std::string rgb(image::channel_count * extent.height * extent.width, '\0');
  const bool failed = spng_set_png_buffer(context.get(), file.data(), file.size()) != 0 ||
                      spng_decode_image(context.get(), rgb.data(), rgb.size(), SPNG_FMT_RGB8, 0) != 0;
  return failed ? std::nullopt : std::optional(rgb);
}

/// A box has the whole image's pixels or its failure, and a PNG has libspng's pixels.
void read_bmp_or_png(Bytes input) {
  const bool is_png = input.starts_with(png_signature);
  if (!is_png && !input.starts_with("BM")) return;
  const auto content = is_png ? repaired_png(input) : std::string(input);
  // Of the exact size, so that the address sanitizer sees any read past the end.
  const std::vector<char> copy(content.begin(), content.end());
  const Bytes file(copy);
  const auto decoder = image::open_image(file, most_elements);
  image::orientation_of(decoder->metadata());

  const auto extent = decoder->extent();
  auto random = image::test::seeded(input.size());
  const Box box = image::test::random_box(extent, random);
  const auto whole = decoded(file, {0, 0, extent});
  const auto part = decoded(file, box);
  check(whole.has_value() == part.has_value());
  if (!whole) return;
  const auto row_bytes = image::channel_count * box.extent.width;
  for (int y = 0; y < box.extent.height; ++y) {
    const auto at = image::channel_count * ((box.top + y) * extent.width + box.left);
    check(whole->compare(at, row_bytes, *part, y * row_bytes, row_bytes) == 0);
  }
  if (const auto expected = is_png ? plain_png(file, extent) : std::nullopt) check(whole == expected);
}

Seeds bmps_and_pngs() {
  using image::test::bmp;
  const std::string palette(16, 'p');
  Seeds seeds{bmp(noise({5, 3})), bmp({2, 3}, 1, 0, palette, "abcdefgh"),
              bmp({2, 3}, 8, 1, palette, "\3\1\0\0\0\3\1\2\3\0"s),
              bmp({3, 4}, 4, 2, palette, "\0\2\1\1\3\x12\0\0\4\1"s),
              bmp({1, 2}, 16, 3, "\0\xf8\0\0\xe0\7\0\0\x1f\0\0\0"s, "abcd")};
  const auto exif = "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0"s;
  const std::array notes{png_chunk("eXIf", exif), png_chunk("tEXt", "Raw profile type exif\0\nexif\n4\n49492a00"s),
                         png_chunk("zTXt", "XML:com.adobe.xmp\0\0"s + deflated("tiff:Orientation>3")),
                         png_chunk("iTXt", "XML:com.adobe.xmp\0\0\0\0\0tiff:Orientation=\"8\""s)};
  constexpr std::array<char, 4> colour_types{0, 4, 2, 6};
  for (std::size_t channels = 1; channels <= 4; ++channels) {
    std::string rows;
    for (char filter = 0; filter < 5; ++filter) rows += filter + "a row of noisy pixels"s.substr(filter, 3 * channels);
    const auto header = big_endian(3) + big_endian(5) + '\x08' + colour_types[channels - 1] + "\0\0\0"s;
    seeds.push_back(std::string(png_signature) + png_chunk("IHDR", header) + notes[channels - 1] +
                    png_chunk("ROWS", rows) + png_chunk("IEND", ""));
  }
  return with_public_files(seeds, {".bmp", ".png"});
}

}  // namespace

constexpr Target jpeg{"jpeg", read_jpeg, jpegs};
constexpr Target bmp_png{"bmp_png", read_bmp_or_png, bmps_and_pngs};

}  // namespace ringfeed::fuzz
