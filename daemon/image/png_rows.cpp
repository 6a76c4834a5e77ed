#include "image/png_rows.hpp"

#include <cstring>

#include "image/inflater.hpp"

namespace ringfeed::image {
namespace {

// One pixel, in the first half of the narrowest vectors that every CPU has.
using PixelBytes [[gnu::vector_size(8)]] = std::uint8_t;
using PixelWords [[gnu::vector_size(16)]] = std::int16_t;

PixelWords load_pixel(const std::uint8_t* from) {
  PixelBytes bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(bytes, PixelWords);
}

PixelWords magnitude(PixelWords value) { return value > -value ? value : -value; }

PixelWords paeth(PixelWords left, PixelWords above, PixelWords corner) {
  const PixelWords from_left = magnitude(above - corner);
  const PixelWords from_above = magnitude(left - corner);
  const PixelWords from_corner = magnitude(above - corner + left - corner);
  const PixelWords nearest = from_above < from_corner ? from_above : from_corner;
  return from_left > nearest ? (from_above > from_corner ? corner : above) : left;
}

/// `previous` is null for the first row.
template <class Predict>
void unfilter(const std::uint8_t* in, std::size_t channels, const std::uint8_t* previous, std::uint8_t* out, int width,
              Predict predict) {
  PixelWords left{};
  PixelWords corner{};
  for (std::size_t x = 0; x < width * pixel_bytes; x += pixel_bytes, in += channels) {
    const PixelWords above = previous ? load_pixel(previous + x) : PixelWords{};
    const PixelWords difference = channels < channel_count ? PixelWords{} + *in : load_pixel(in);
    left = (difference + predict(left, above, corner)) & 0xff;
    corner = above;
    const auto bytes = __builtin_convertvector(left, PixelBytes);
    std::memcpy(out + x, &bytes, pixel_bytes);
  }
}

}  // namespace

std::optional<Pixels> decode_png_rows(Bytes stream, Extent extent, std::size_t channels, Box box, Scratch& scratch) {
  // The filtered rows lie at the far end of the pixels' own memory, where the pixels never catch up with them.
  const std::size_t row_bytes = 1 + extent.width * channels;
  const std::size_t size = Pixels::bytes_for(extent) + extent.height;
  const Pixels pixels{scratch.array<std::uint8_t>(size + sizeof(PixelBytes)), extent.width * pixel_bytes, extent};
  std::uint8_t* const rows = pixels.data + size - extent.height * row_bytes;
  std::memset(pixels.data + size, 0, sizeof(PixelBytes));
  if (libdeflate_zlib_decompress(inflater(), stream.data(), stream.size(), rows, extent.height * row_bytes, nullptr) !=
      LIBDEFLATE_SUCCESS) {
    return std::nullopt;
  }

  for (int y = 0; y < extent.height; ++y) {
    const std::uint8_t* const row = rows + y * row_bytes;
    const int width = y < box.top + box.extent.height ? box.left + box.extent.width : 0;
    const auto with = [&](auto predict) {
      unfilter(row + 1, channels, y > 0 ? pixels.at(y - 1) : nullptr, pixels.at(y), width, predict);
    };
    switch (*row) {
      case 0:
        with([](auto...) { return PixelWords{}; });
        break;
      case 1:
        with([](PixelWords left, auto...) { return left; });
        break;
      case 2:
        with([](PixelWords, PixelWords above, PixelWords) { return above; });
        break;
      case 3:
        with([](PixelWords left, PixelWords above, PixelWords) { return (left + above) >> 1; });
        break;
      case 4:
        with([](auto... around) { return paeth(around...); });
        break;
      default:
        return std::nullopt;
    }
  }
  return pixels.crop(box);
}

}  // namespace ringfeed::image
