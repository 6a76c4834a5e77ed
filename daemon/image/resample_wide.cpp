#include "image/resample_wide.hpp"

#ifdef __x86_64__
// Highway 1.0 has no shuffle of two vectors.
#include <immintrin.h>

#include <algorithm>

namespace ringfeed::image {
namespace {

constexpr int window_pixels = 32;

struct Sums {
  __m512i red, green, blue;
};

[[gnu::target("avx512bw")]] inline __m512i pick(const std::uint8_t* window, __m512i picks) {
  return _mm512_permutex2var_epi16(_mm512_loadu_si512(window), picks, _mm512_loadu_si512(window + sizeof(__m512i)));
}

/// Adds two taps. A pixel is two 16-bit words: red with green, and blue with the spare byte.
template <int Windows>
[[gnu::target("avx512bw")]] inline void add_taps(Sums& sums, const std::uint8_t* row,
                                                 std::array<std::size_t, 2> offsets, __m512i picks, __m512i weights) {
  const __m512i next_picks = _mm512_add_epi16(picks, _mm512_set1_epi16(1));
  __m512i red_green = pick(row + offsets[0], picks);
  __m512i blue = pick(row + offsets[0], next_picks);
  if constexpr (Windows == 2) {
    red_green = _mm512_mask_blend_epi32(0xff00, red_green, pick(row + offsets[1], picks));
    blue = _mm512_mask_blend_epi32(0xff00, blue, pick(row + offsets[1], next_picks));
  }
  const __m512i low_byte = _mm512_set1_epi16(0xff);
  sums.red = _mm512_add_epi32(sums.red, _mm512_madd_epi16(red_green & low_byte, weights));
  sums.green = _mm512_add_epi32(sums.green, _mm512_madd_epi16(_mm512_srli_epi16(red_green, 8), weights));
  sums.blue = _mm512_add_epi32(sums.blue, _mm512_madd_epi16(blue & low_byte, weights));
}

[[gnu::target("avx512bw")]] inline void store_cells(__m512i even, __m512i odd, int shift, int places,
                                                    std::int32_t* cells) {
  const __m512i low = __m512i(__v16si(even) >> shift);
  const __m512i high = __m512i(__v16su(__v16si(odd) >> shift) << 16);
  const __m512i both = _mm512_max_epi16(_mm512_mask_blend_epi16(0xaaaaaaaa, low, high), _mm512_setzero_si512());
  _mm512_store_si512(cells, _mm512_min_epi16(both, _mm512_set1_epi16(static_cast<std::int16_t>(255 << places))));
}

}  // namespace

WideFilter::WideFilter(const Taps& taps, int places)
    : places_(places), shift_(taps.weight_bits - places), pairs_((taps.longest + 1) / 2) {
  const std::size_t count = (taps.first.size() + group_size - 1) / group_size * group_size;
  const auto result = [&](std::size_t x) { return std::min(x, taps.first.size() - 1); };
  const auto first = [&](std::size_t x) { return taps.first[result(x)]; };
  // First taps rise or fall steadily, so the ends of a run bound them.
  std::size_t run = group_size;
  for (std::size_t x = 0; x < count && usable(); x += run) {
    while (std::abs(first(x + run - 1) - first(x)) + 2 > window_pixels) {
      windows_ *= 2;
      run /= 2;
    }
  }
  if (!usable()) return;

  groups_.resize(count / group_size);
  weights_.resize(count * 2 * pairs_);
  for (std::size_t x = 0; x < count; ++x) {
    Group& group = groups_[x / group_size];
    const std::size_t i = x % group_size;
    const int start = std::min(first(x & ~(run - 1)), first(x | (run - 1)));
    group.offsets[i >= run] = start * pixel_bytes;
    group.picks[2 * i] = 2 * (first(x) - start);
    group.picks[2 * i + 1] = group.picks[2 * i] + 2;
    for (std::size_t pair = 0; pair < static_cast<std::size_t>(pairs_); ++pair) {
      std::copy_n(taps.weights(result(x)) + 2 * pair, 2, &weights_[2 * ((x - i) * pairs_ + pair * group_size + i)]);
    }
  }
}

template <int Windows>
[[gnu::target("avx512bw")]] void WideFilter::filter(const std::uint8_t* even_row, const std::uint8_t* odd_row,
                                                    std::int32_t* cells) const {
  const int places = places_;
  const int shift = shift_;
  const std::size_t end = 2 * pixel_bytes * pairs_;
  const std::size_t plane = groups_.size() * group_size;
  const std::ptrdiff_t ahead = prefetched_rows * (odd_row - even_row);
  const __m512i half = _mm512_set1_epi32(1 << (shift - 1));
  const std::int16_t* weights = weights_.data();
  for (const Group& group : groups_) {
    const __m512i picks = _mm512_loadu_si512(group.picks.data());
    Sums even{half, half, half};
    Sums odd = even;
    for (int i = 0; i < 2 * Windows; ++i) {
      const std::size_t offset = group.offsets[i / 2] + i % 2 * sizeof(__m512i);
      prefetch(even_row + ahead + offset);
      prefetch(odd_row + ahead + offset);
    }
    for (std::size_t offset = 0; offset < end; offset += 2 * pixel_bytes, weights += 2 * group_size) {
      const __m512i both = _mm512_loadu_si512(weights);
      add_taps<Windows>(even, even_row + offset, group.offsets, picks, both);
      add_taps<Windows>(odd, odd_row + offset, group.offsets, picks, both);
    }
    store_cells(even.red, odd.red, shift, places, cells);
    store_cells(even.green, odd.green, shift, places, cells + plane);
    store_cells(even.blue, odd.blue, shift, places, cells + 2 * plane);
    cells += group_size;
  }
}

void WideFilter::operator()(const std::uint8_t* even_row, const std::uint8_t* odd_row, std::int32_t* cells) const {
  windows_ == 1 ? filter<1>(even_row, odd_row, cells) : filter<2>(even_row, odd_row, cells);
}

}  // namespace ringfeed::image
#endif
