#include "cli/grid.hpp"

#include <fmt/core.h>
#include <spng.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <map>
#include <memory>
#include <ranges>

#include "wire/fd.hpp"

namespace ringfeed::cli {
namespace {

constexpr std::size_t gap = 4;
/// Smaller pictures, such as MNIST's, are enlarged by a whole factor.
constexpr int wanted_side = 128;

struct Range {
  float low = std::numeric_limits<float>::max();
  float high = std::numeric_limits<float>::lowest();

  std::uint8_t level_of(float value) const {
    const float level = 255 * (value - low) / (high - low);
    return level > 0 ? static_cast<std::uint8_t>(std::lround(std::min(level, 255.F))) : 0;
  }
};

using Ranges = std::array<Range, 3>;

Ranges ranges_of(std::span<const Tile> tiles, const Tile& like) {
  if (like.dtype == DType::uint8) return {{{0, 255}, {0, 255}, {0, 255}}};
  Ranges ranges;
  for (const auto& tile : tiles) {
    if (tile.field != like.field) continue;
    for (const auto& pixel : tile.pixels) {
      for (auto [range, value] : std::views::zip(ranges, pixel)) {
        if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
      }
    }
  }
  const auto is_within_unit = [](Range range) { return range.low >= 0 && range.high <= 1; };
  return std::ranges::all_of(ranges, is_within_unit) ? Ranges{{{0, 1}, {0, 1}, {0, 1}}} : ranges;
}

void write_png(std::span<const std::uint8_t> rgb, std::size_t width, const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wbe"), std::fclose);
  if (!file) wire::fail("write " + path);
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> encoder(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  spng_ihdr header{.width = static_cast<std::uint32_t>(width),
                   .height = static_cast<std::uint32_t>(rgb.size() / 3 / width),
                   .bit_depth = 8,
                   .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
  if (spng_set_png_file(encoder.get(), file.get()) != 0 || spng_set_ihdr(encoder.get(), &header) != 0 ||
      spng_encode_image(encoder.get(), rgb.data(), rgb.size(), SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE) != 0 ||
      std::fflush(file.get()) != 0) {
    wire::fail("write " + path);
  }
}

}  // namespace

void write_grid(std::span<const Tile> tiles, std::size_t columns, const std::string& path) {
  const int tallest = std::ranges::max_element(tiles, {}, &Tile::height)->height;
  const int widest = std::ranges::max_element(tiles, {}, &Tile::width)->width;
  const int zoom = std::max(wanted_side / std::max(tallest, widest), 1);
  const auto cell_height = static_cast<std::size_t>(tallest) * zoom + gap;
  const auto cell_width = static_cast<std::size_t>(widest) * zoom + gap;
  const auto width = columns * cell_width + gap;
  std::vector<std::uint8_t> rgb(3 * width * ((tiles.size() + columns - 1) / columns * cell_height + gap), 255);

  std::map<std::size_t, Ranges> ranges;
  for (std::size_t place = 0; const auto& tile : tiles) {
    if (!ranges.contains(tile.field)) ranges[tile.field] = ranges_of(tiles, tile);
    const auto top = gap + place / columns * cell_height + (tallest - tile.height) * zoom / 2;
    const auto left = gap + place++ % columns * cell_width + (widest - tile.width) * zoom / 2;
    for (int y = 0; y < tile.height * zoom; ++y) {
      auto* out = &rgb[3 * ((top + y) * width + left)];
      for (int x = 0; x < tile.width * zoom; ++x) {
        const auto& pixel = tile.pixels[static_cast<std::size_t>(y / zoom) * tile.width + x / zoom];
        for (const auto [range, value] : std::views::zip(ranges[tile.field], pixel)) *out++ = range.level_of(value);
      }
    }
  }
  write_png(rgb, width, path);
}

}  // namespace ringfeed::cli
