// Plain loops that the compiler vectorises. Highway has it compile them for each instruction set, and chooses one.

#include "image/kernels.hpp"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfeed::image::HWY_NAMESPACE {
namespace {

using Byte = std::uint8_t;

HWY_INLINE float to_float(int value) { return static_cast<float>(value); }

/// Drops the fraction.
HWY_INLINE Byte to_level(float value) {
  const float capped = value < 255 ? value : 255;
  return static_cast<Byte>(static_cast<int>(capped > 0 ? capped : 0));
}

#include "image/colour_kernels.hpp"
#include "image/filter_kernels.hpp"
#include "image/warp_kernels.hpp"

void to_planes(const Byte* in, std::size_t count, Byte* HWY_RESTRICT out) {
  for (std::size_t c = 0; c < channel_count; ++c) {
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t word = 0;
      std::memcpy(&word, in + i * pixel_bytes, sizeof word);
      out[c * count + i] = static_cast<Byte>(word >> static_cast<std::uint32_t>(8 * c));
    }
  }
}

void interleave(PlanarRow in, std::size_t count, Byte* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t c = 0; c < channel_count; ++c) out[i * channel_count + c] = in[c][i];
  }
}

void reverse(const Byte* in, std::size_t count, Byte* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = in[count - 1 - i];
}

const Kernels* kernel_table() {
  static constexpr Kernels table{
      luma,      sum,        range,     blend,       blend_flat, mask_and_invert,
      shift_hue, smooth,     blur_down, blur_across, to_words,   {warp_nearest, warp_filtered<2>, warp_filtered<4>},
      to_planes, interleave, reverse};
  return &table;
}

}  // namespace
}  // namespace ringfeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfeed::image {

HWY_EXPORT(kernel_table);

const Kernels& kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_table)(); }

}  // namespace ringfeed::image
#endif
