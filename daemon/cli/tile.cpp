#include "cli/tile.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>
#include <span>

#include "sources/elements.hpp"

namespace ringfeed::cli {
namespace {

/// A row of the batch's table. See `Options::stack`.
struct Entry {
  std::int64_t sample;
  std::int64_t offset;
  std::int64_t dtype;
  std::int64_t channels_last;
  std::int64_t axes;
  std::array<std::int64_t, 8> shape;
};

/// Where a picture's values lie among a field's elements.
struct Plane {
  std::int64_t height;
  std::int64_t width;
  std::int64_t first = 0;
  std::int64_t pixel_stride = 1;
  std::int64_t channel_stride = 0;  ///< 0 for grey.
};

Plane plane_of(const Entry& entry) {
  const auto shape = std::span(entry.shape).first(static_cast<std::size_t>(entry.axes));
  const auto is_channels = [](std::int64_t extent) { return extent == 1 || extent == 3 || extent == 4; };
  const auto interleaved = [](std::int64_t height, std::int64_t width, std::int64_t channels) {
    return Plane{height, width, 0, channels, channels > 1 ? 1 : 0};
  };
  if (entry.channels_last != 0) return interleaved(shape[1], shape[2], shape[0]);
  if (shape.size() == 3 && !is_channels(shape[0]) && is_channels(shape[2]))
    return interleaved(shape[0], shape[1], shape[2]);

  Plane plane{shape[shape.size() - 2], shape.back()};
  const auto area = plane.height * plane.width;
  if (shape.size() == 3 && shape[0] == 3) {
    plane.channel_stride = area;
  } else if (shape.size() >= 3) {
    plane.first = shape[shape.size() - 3] / 2 * area;
  }
  return plane;
}

float value_at(const std::byte* data, DType dtype, std::int64_t index) {
  data += static_cast<std::size_t>(index) * size_of(dtype);
  if (dtype == DType::bfloat16) {
    std::uint16_t upper_half = 0;
    std::memcpy(&upper_half, data, sizeof upper_half);
    return std::bit_cast<float>(std::uint32_t{upper_half} << 16);
  }
  float value = 0;
  sources::converter(dtype, DType::float32)(data, reinterpret_cast<std::byte*>(&value), 1);
  return value;
}

/// Each pixel is the mean of those that it stands for.
Tile shrink(const std::byte* data, DType dtype, const Plane& plane) {
  const auto longer = std::max<std::int64_t>({plane.height, plane.width, Tile::max_side});
  const auto scaled = [&](std::int64_t side) {
    return static_cast<int>((side * Tile::max_side + longer - 1) / longer);
  };
  Tile tile{.height = scaled(plane.height), .width = scaled(plane.width), .dtype = dtype};
  tile.pixels.resize(static_cast<std::size_t>(tile.height) * tile.width);
  std::vector<float> counts(tile.pixels.size());
  for (std::int64_t y = 0; y < plane.height; ++y) {
    for (std::int64_t x = 0; x < plane.width; ++x) {
      const auto to =
          static_cast<std::size_t>(y * tile.height / plane.height * tile.width + x * tile.width / plane.width);
      const auto from = plane.first + (y * plane.width + x) * plane.pixel_stride;
      for (const int channel : {0, 1, 2})
        tile.pixels[to][channel] += value_at(data, dtype, from + channel * plane.channel_stride);
      ++counts[to];
    }
  }
  for (auto [pixel, count] : std::views::zip(tile.pixels, counts)) {
    for (auto& value : pixel) value /= count;
  }
  return tile;
}

}  // namespace

std::vector<Tile> tiles_of(const Batch& batch) {
  std::vector<Tile> tiles;
  const std::span entries(reinterpret_cast<const Entry*>(batch[1].data.get()),
                          static_cast<std::size_t>(batch[1].shape[0]));
  for (const auto& entry : entries) {
    const auto dtype = static_cast<DType>(entry.dtype);
    if (entry.axes < 2 || dtype == DType::complex64 || dtype == DType::complex128) continue;
    auto& tile = tiles.emplace_back(shrink(batch[0].data.get() + entry.offset, dtype, plane_of(entry)));
    tile.field = tiles.size() - 1;
  }
  return tiles;
}

}  // namespace ringfeed::cli
