// The effects that change colours and tones.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "image/effects.hpp"
#include "image/kernels.hpp"

namespace ringfeed::image {
namespace {

using LevelTable = std::array<std::uint8_t, 256>;

void look_up(const LevelTable& table, std::uint8_t* levels, std::size_t count) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) levels[i] = table[levels[i]];
}

std::array<std::uint32_t, 256> histogram(const std::uint8_t* levels, std::size_t count) {
  // Neighbours are often equal, and would wait for each other at one counter.
  constexpr std::size_t ways = 4;
  std::array<std::array<std::uint32_t, 256>, ways> counts{};
  std::size_t i = 0;
  for (; i + ways <= count; i += ways) {
    for (std::size_t way = 0; way < ways; ++way) ++counts[way][levels[i + way]];
  }
  for (; i < count; ++i) ++counts[0][levels[i]];
  for (std::size_t way = 1; way < ways; ++way)
    std::ranges::transform(counts[0], counts[way], counts[0].begin(), std::plus());
  return counts[0];
}

const std::uint8_t* luma_of(const Canvas& canvas, bool as_torch) {
  if (canvas.channels() == 1) return canvas.at(0);
  auto* const luma = canvas.workspace().rows.array<std::uint8_t>(canvas.plane_size());
  kernels().luma(canvas.planes().from(0), canvas.plane_size(), as_torch, luma);
  return luma;
}

/// The outermost pixels stay as they are.
void sharpen(const Canvas& canvas, double factor, bool as_torch) {
  const auto [height, width] = canvas.extent();
  if (height < 3 || width < 3) return;
  const std::size_t inner = canvas.plane_size() - std::size_t{2} * width;
  auto* const smooth = canvas.workspace().rows.array<std::uint8_t>(inner);
  for (std::size_t c = 0; c < canvas.channels(); ++c) {
    std::uint8_t* const levels = canvas.at(c, 1);
    kernels().smooth(levels + 1, width, inner - 2, smooth + 1);
    for (std::size_t row = 0; row < inner; row += width) {
      smooth[row] = levels[row];
      smooth[row + width - 1] = levels[row + width - 1];
    }
    kernels().blend(levels, inner, smooth, factor, as_torch);
  }
}

}  // namespace

void apply(const Enhance& effect, Backend backend, Canvas& canvas) {
  const bool as_torch = backend == Backend::tensor;
  const std::size_t count = canvas.plane_size();
  if (effect.quality == Enhance::sharpness) return sharpen(canvas, effect.factor, as_torch);
  if (effect.quality == Enhance::saturation) {
    if (canvas.channels() == 1) return;
    const std::uint8_t* const luma = luma_of(canvas, as_torch);
    for (std::size_t c = 0; c < channel_count; ++c) kernels().blend(canvas.at(c), count, luma, effect.factor, as_torch);
    return;
  }
  double base = 0;
  if (effect.quality == Enhance::contrast) {
    base = static_cast<double>(kernels().sum(luma_of(canvas, as_torch), count)) / static_cast<double>(count);
    if (!as_torch) base = std::floor(base + 0.5);
  }
  kernels().blend_flat(canvas.at(0), canvas.channels() * count, static_cast<float>(base), effect.factor, as_torch);
}

void apply(const ShiftHue& effect, Backend backend, Canvas& canvas) {
  if (canvas.channels() == 1) return;
  kernels().shift_hue(canvas.at(0), canvas.at(1), canvas.at(2), canvas.plane_size(), effect.turns,
                      backend == Backend::tensor);
}

void apply(const Greyscale& effect, Backend backend, Canvas& canvas) {
  const std::uint8_t* const luma = luma_of(canvas, backend == Backend::tensor);
  canvas.renew(effect.channels, canvas.extent());
  for (int c = 0; c < effect.channels; ++c) std::memcpy(canvas.at(c), luma, canvas.plane_size());
}

void apply(const Solarize& effect, Backend backend, Canvas& canvas) {
  const double within = std::clamp(effect.threshold, 0.0, 256.0);
  const double threshold = backend == Backend::tensor ? static_cast<float>(within) : within;
  kernels().mask_and_invert(canvas.at(0), canvas.channels() * canvas.plane_size(), 255,
                            static_cast<int>(std::ceil(threshold)));
}

void apply(const Posterize& effect, Backend /*backend*/, Canvas& canvas) {
  kernels().mask_and_invert(canvas.at(0), canvas.channels() * canvas.plane_size(),
                            static_cast<std::uint8_t>(0xff00 >> effect.bits), 256);
}

void apply(const Autocontrast& /*effect*/, Backend /*backend*/, Canvas& canvas) {
  for (std::size_t c = 0; c < canvas.channels(); ++c) {
    const auto [least, greatest] = kernels().range(canvas.at(c), canvas.plane_size());
    const int spread = greatest - least;
    if (spread == 0 || spread == 255) continue;
    LevelTable table{};
    for (int level = least; level <= greatest; ++level) table[level] = (level - least) * 255 / spread;
    look_up(table, canvas.at(c), canvas.plane_size());
  }
}

void apply(const Equalize& /*effect*/, Backend /*backend*/, Canvas& canvas) {
  for (std::size_t c = 0; c < canvas.channels(); ++c) {
    const auto counts = histogram(canvas.at(c), canvas.plane_size());
    const auto brightest = *std::find_if(counts.rbegin(), counts.rend(), [](auto count) { return count > 0; });
    const auto per_level = static_cast<std::uint32_t>(canvas.plane_size() - brightest) / 255;
    if (per_level == 0) continue;
    LevelTable table;
    for (std::uint32_t level = 0, darker = per_level / 2; level < 256; darker += counts[level++]) {
      table[level] = std::min(darker / per_level, 255U);
    }
    look_up(table, canvas.at(c), canvas.plane_size());
  }
}

void apply(const Paint& effect, Backend /*backend*/, Canvas& canvas) {
  const auto [top, left, extent] = effect.box;
  for (std::size_t c = 0; c < canvas.channels(); ++c) {
    for (int y = top; y < top + extent.height; ++y) std::memset(canvas.at(c, y) + left, effect.colour[c], extent.width);
  }
}

}  // namespace ringfeed::image
