#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/pixels.hpp"

namespace ringfeed::image {

/// One row of a warp's result: where its pixels come from.
struct WarpRow {
  std::array<const double*, 2> along;  ///< Per pixel, what it adds to `start`. Both hold x, then y.
  std::array<double, 2> start;
  std::size_t count;
  std::array<std::uint8_t*, channel_count> out;  ///< Null for a channel that is not wanted.
};

/// A warp's input, a word for each pixel. Its last byte is 1 where the pixel counts as part of the image, and else 0.
struct WarpSource {
  static constexpr int border = 2;

  const std::uint32_t*
      words;  ///< The image lies `border` words from the top and left, and has such a border all round.
  int stride;
  Extent extent;
  double reach;  ///< Places further than this outside the image take the word at `outside`.
  int outside;   ///< It has a border, too.
  std::array<float, channel_count> fade_to;
  float rounding;
};

/// The effects' inner loops, compiled for each instruction set. Outputs overlap no input.
struct Kernels {
  using Byte = std::uint8_t;

  void (*luma)(PlanarRow in, std::size_t count, bool as_torch, Byte* out);
  std::uint64_t (*sum)(const Byte* in, std::size_t count);
  /// The least and the greatest.
  std::array<Byte, 2> (*range)(const Byte* in, std::size_t count);
  /// Sets each level to `base + factor * (level - base)`.
  void (*blend)(Byte* levels, std::size_t count, const Byte* base, double factor, bool as_torch);
  void (*blend_flat)(Byte* levels, std::size_t count, float base, double factor, bool as_torch);
  /// Keeps the bits of `mask`, and inverts the levels from `threshold` up.
  void (*mask_and_invert)(Byte* levels, std::size_t count, Byte mask, int threshold);
  void (*shift_hue)(Byte* red, Byte* green, Byte* blue, std::size_t count, double turns, bool as_torch);

  /// Means of 3 x 3 levels in which the middle one counts five times. Reads a row and a level beyond both ends.
  void (*smooth)(const Byte* in, std::ptrdiff_t stride, std::size_t count, Byte* out);
  /// The two passes of a symmetric filter. `rows` and `in` point to the middle, and `weights[k]` is for k either way.
  void (*blur_down)(const Byte* const* rows, const float* weights, int radius, std::size_t count, float* out);
  void (*blur_across)(const float* in, const float* weights, int radius, std::size_t count, Byte* out);

  /// Makes the words of a WarpSource.
  void (*to_words)(PlanarRow in, std::size_t count, std::uint32_t* out);
  /// In the order of Interpolation.
  std::array<void (*)(const WarpSource& source, const WarpRow& row), 3> warp;

  /// From the bytes of Pixels to three planes of `count` levels each.
  void (*to_planes)(const Byte* in, std::size_t count, Byte* out);
  void (*interleave)(PlanarRow in, std::size_t count, Byte* out);
  void (*reverse)(const Byte* in, std::size_t count, Byte* out);
};

/// The quickest for this CPU. All give the same bytes.
const Kernels& kernels();

}  // namespace ringfeed::image
