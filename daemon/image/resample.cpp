// Rows are filtered across into a small ring, and down out of it while they are still in the nearest cache.
// The ring keeps a few binary places, which holds the result within one level of the exact one. Each 32-bit cell of
// it holds one value from each of two neighbouring rows, because CPUs multiply and add 16-bit numbers in pairs.

#include "image/resample.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "image/resample_wide.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/resample.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfeed::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Shuffles stay within 16-byte blocks, so each block of a vector works on a pair of rows of its own.
constexpr int block_count = HWY_TARGET <= HWY_AVX2 ? 2 : 1;
constexpr std::size_t block_cells = 4;
constexpr std::size_t cell_count = block_count * block_cells;

constexpr hn::FixedTag<std::int32_t, cell_count> d32;
constexpr hn::Repartition<std::uint8_t, decltype(d32)> d8;
constexpr hn::Repartition<std::int16_t, decltype(d32)> d16;
constexpr hn::Repartition<std::int64_t, decltype(d32)> d64;
using Cells = hn::Vec<decltype(d32)>;

using BlockSources = std::array<const std::uint8_t*, block_count>;
using BlockTargets = std::array<std::int32_t*, block_count>;

HWY_INLINE auto load_blocks(const BlockSources& sources, std::size_t offset) {
#if HWY_TARGET <= HWY_AVX2
  const hn::Half<decltype(d8)> half;
  return hn::Combine(d8, hn::LoadU(half, sources[1] + offset), hn::LoadU(half, sources[0] + offset));
#else
  return hn::LoadU(d8, sources[0] + offset);
#endif
}

HWY_INLINE void store_blocks(Cells cells, const BlockTargets& targets, std::size_t offset) {
#if HWY_TARGET <= HWY_AVX2
  const hn::Half<decltype(d32)> half;
  hn::Store(hn::LowerHalf(half, cells), half, targets[0] + offset);
  hn::Store(hn::UpperHalf(half, cells), half, targets[1] + offset);
#else
  hn::Store(cells, d32, targets[0] + offset);
#endif
}

/// Per cell: its first half times `weights[0]`, plus its second half times `weights[1]`.
template <class V, class D = decltype(d32)>
HWY_INLINE auto weigh(V pairs, const std::int16_t* weights, D d = d32) {
  const hn::Repartition<std::int16_t, D> halves;
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof both);
  auto odd = hn::Zero(d);
  const auto even = hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, pairs), hn::BitCast(halves, hn::Set(d, both)),
                                                  hn::Zero(d), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

/// Filters a pair of rows per block into planes of `plane` cells with `places` binary places.
/// `Pairs` is the number of pairs of taps, or 0 for any.
template <int Pairs>
void filter_across(BlockSources even_rows, BlockSources odd_rows, const Taps& taps, int places, BlockTargets targets,
                   std::size_t plane) {
  // Puts each channel of two neighbouring pixels side by side, widened to 16 bits.
  constexpr std::uint8_t z = 0x80;
  alignas(16) static constexpr std::uint8_t pair_up[2][16] = {{0, z, 4, z, 1, z, 5, z, 2, z, 6, z, z, z, z, z},
                                                              {8, z, 12, z, 9, z, 13, z, 10, z, 14, z, z, z, z, z}};
  const auto first_two = hn::LoadDup128(d8, pair_up[0]);
  const auto last_two = hn::LoadDup128(d8, pair_up[1]);
  const int pairs = Pairs > 0 ? Pairs : (taps.longest + 1) / 2;
  const int shift = taps.weight_bits - places;
  const Cells half = hn::Set(d32, 1 << (shift - 1));
  const auto white = hn::Set(d16, static_cast<std::int16_t>(255 << places));
  const std::size_t last = taps.first.size() - 1;

  const auto filter_pixel = [&](std::size_t wanted) __attribute__((always_inline)) {
    const std::size_t x = std::min(wanted, last);
    const std::int16_t* weights = taps.weights(x);
    std::size_t offset = taps.first[x] * pixel_bytes;
    Cells even = half;
    Cells odd = half;
    for (int pair = 0; pair < pairs; pair += 2, offset += 4 * pixel_bytes, weights += 4) {
      const auto even_pixels = load_blocks(even_rows, offset);
      const auto odd_pixels = load_blocks(odd_rows, offset);
      even = hn::Add(even, weigh(hn::TableLookupBytesOr0(even_pixels, first_two), weights));
      odd = hn::Add(odd, weigh(hn::TableLookupBytesOr0(odd_pixels, first_two), weights));
      if (pair + 1 == pairs) break;
      even = hn::Add(even, weigh(hn::TableLookupBytesOr0(even_pixels, last_two), weights + 2));
      odd = hn::Add(odd, weigh(hn::TableLookupBytesOr0(odd_pixels, last_two), weights + 2));
    }
    return hn::BitCast(d32, hn::OddEven(hn::BitCast(d16, hn::ShiftLeft<16>(hn::ShiftRightSame(odd, shift))),
                                        hn::BitCast(d16, hn::ShiftRightSame(even, shift))));
  };
  const auto store = [&](auto cells, std::size_t offset) {
    store_blocks(hn::BitCast(d32, hn::Clamp(hn::BitCast(d16, cells), hn::Zero(d16), white)), targets, offset);
  };

  for (std::size_t x = 0; x < plane; x += block_cells) {
    const std::size_t ahead =
        prefetched_rows * (odd_rows[0] - even_rows[0]) + taps.first[std::min(x, last)] * pixel_bytes;
    for (int block = 0; block < block_count; ++block) {
      prefetch(even_rows[block] + ahead);
      prefetch(odd_rows[block] + ahead);
    }
    const Cells a = filter_pixel(x);
    const Cells b = filter_pixel(x + 1);
    const Cells c = filter_pixel(x + 2);
    const Cells d = filter_pixel(x + 3);
    const auto red_green_ab = hn::BitCast(d64, hn::InterleaveLower(d32, a, b));
    const auto red_green_cd = hn::BitCast(d64, hn::InterleaveLower(d32, c, d));
    const auto blue_ab = hn::BitCast(d64, hn::InterleaveUpper(d32, a, b));
    const auto blue_cd = hn::BitCast(d64, hn::InterleaveUpper(d32, c, d));
    store(hn::InterleaveLower(d64, red_green_ab, red_green_cd), x);
    store(hn::InterleaveUpper(d64, red_green_ab, red_green_cd), plane + x);
    store(hn::InterleaveLower(d64, blue_ab, blue_cd), 2 * plane + x);
  }
}

/// The most recent pairs of rows, filtered across.
struct Ring {
  std::int32_t* cells;
  std::size_t slots;  ///< A power of two.
  std::size_t length;

  std::int32_t* operator[](std::size_t pair) const { return cells + (pair & (slots - 1)) * length; }
};

constexpr std::size_t down_cells = HWY_TARGET <= HWY_AVX3 ? 16 : cell_count;
constexpr std::size_t unroll_count = 4;

void filter_down(Ring ring, int first_pair, int end_pair, const std::int16_t* weights, int shift, std::uint8_t* out) {
  const hn::FixedTag<std::int32_t, down_cells> all;
  const hn::Rebind<std::uint8_t, decltype(all)> narrow;
  const auto half = hn::Set(all, 1 << (shift - 1));
  for (std::size_t x = 0; x < ring.length; x += unroll_count * down_cells) {
    auto a = half;
    auto b = half;
    auto c = half;
    auto d = half;
    const std::int16_t* two = weights;
    for (int pair = first_pair; pair < end_pair; ++pair, two += 2) {
      const std::int32_t* cells = ring[pair] + x;
      a = hn::Add(a, weigh(hn::Load(all, cells), two, all));
      b = hn::Add(b, weigh(hn::Load(all, cells + down_cells), two, all));
      c = hn::Add(c, weigh(hn::Load(all, cells + 2 * down_cells), two, all));
      d = hn::Add(d, weigh(hn::Load(all, cells + 3 * down_cells), two, all));
    }
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRightSame(a, shift)), narrow, out + x);
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRightSame(b, shift)), narrow, out + x + down_cells);
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRightSame(c, shift)), narrow, out + x + 2 * down_cells);
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRightSame(d, shift)), narrow, out + x + 3 * down_cells);
  }
}

void resample(Pixels source, const Taps& rows, const Taps& columns, Scratch& scratch, const RowSink& sink) {
  const int places = std::min(6, max_weight_bits - rows.weight_bits);
  const auto across = columns.longest <= 2   ? filter_across<1>
                      : columns.longest <= 4 ? filter_across<2>
                                             : filter_across<0>;
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
  const WideFilter wide(columns, places);
#endif

  const std::size_t plane = hwy::RoundUpTo(columns.first.size(), down_cells);
  const std::size_t length = hwy::RoundUpTo(channel_count * plane, unroll_count * down_cells);
  const std::size_t slots = std::bit_ceil<std::size_t>(rows.longest / 2 + 1 + block_count);
  const Ring ring{scratch.array<std::int32_t>((slots + 1) * length), slots, length};
  auto* const out = reinterpret_cast<std::uint8_t*>(ring.cells + slots * length);

  const int height = static_cast<int>(rows.first.size());
  const bool upside_down = rows.first.front() > rows.first.back();
  int next_pair = 0;
  for (int i = 0; i < height; ++i) {
    const int y = upside_down ? height - 1 - i : i;
    const int first = rows.first[y];
    const int end_pair = (first + rows.count[y] + 1) / 2;
    while (next_pair < end_pair) {
      BlockSources even_rows;
      BlockSources odd_rows;
      BlockTargets targets;
      for (int block = 0; block < block_count; ++block, ++next_pair) {
        even_rows[block] = source.at(std::min(2 * next_pair, source.extent.height - 1));
        odd_rows[block] = source.at(std::min(2 * next_pair + 1, source.extent.height - 1));
        targets[block] = ring[next_pair];
      }
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3
      if (wide.usable()) {
        for (int block = 0; block < block_count; ++block) wide(even_rows[block], odd_rows[block], targets[block]);
        continue;
      }
#endif
      across(even_rows, odd_rows, columns, places, targets, plane);
    }
    filter_down(ring, first / 2, end_pair, rows.weights(y) - first % 2, rows.weight_bits + places, out);
    sink(y, {out, out + plane, out + 2 * plane});
  }
}

}  // namespace
}  // namespace ringfeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfeed::image {

HWY_EXPORT(resample);

void resample(Pixels source, const Taps& rows, const Taps& columns, Scratch& scratch, const RowSink& sink) {
  HWY_DYNAMIC_DISPATCH(resample)(source, rows, columns, scratch, sink);
}

}  // namespace ringfeed::image
#endif
