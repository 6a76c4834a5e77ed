// Part of kernels.cpp, which includes it once for each instruction set: the loops that look at a pixel's neighbours.

void smooth(const Byte* in, std::ptrdiff_t stride, std::size_t count, Byte* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    const Byte* at = in + i;
    const auto row = [&](std::ptrdiff_t start) { return at[start - 1] + at[start] + at[start + 1]; };
    out[i] = static_cast<std::uint16_t>(row(-stride) + row(0) + row(stride) + 4 * *at + 6) / 13;
  }
}

/// Calls `store(i, sum)` with the weighted sum of `pair(k, i)`, which adds the inputs that lie k to either side of i.
/// A block's sums stay in registers. The last block goes over part of the one before it.
template <std::size_t Block, class Pair, class Store>
HWY_INLINE void weigh_blocks(const float* weights, int radius, std::size_t count, Pair pair, Store store) {
  for (std::size_t next = 0; next < count; next += Block) {
    const std::size_t first = std::min(next, count - Block);
    float sums[Block];
    for (std::size_t i = 0; i < Block; ++i) sums[i] = weights[0] / 2 * pair(0, first + i);
    for (int k = 1; k <= radius; ++k) {
      for (std::size_t i = 0; i < Block; ++i) sums[i] += weights[k] * pair(k, first + i);
    }
    for (std::size_t i = 0; i < Block; ++i) store(first + i, sums[i]);
  }
}

template <class Pair, class Store>
HWY_INLINE void weigh_pairs(const float* weights, int radius, std::size_t count, Pair pair, Store store) {
  constexpr std::size_t block = 32;
  count >= block ? weigh_blocks<block>(weights, radius, count, pair, store)
                 : weigh_blocks<1>(weights, radius, count, pair, store);
}

void blur_down(const Byte* const* rows, const float* weights, int radius, std::size_t count, float* HWY_RESTRICT out) {
  weigh_pairs(
      weights, radius, count, [rows](int k, std::size_t i) { return to_float(rows[-k][i] + rows[k][i]); },
      [out](std::size_t i, float sum) { out[i] = sum; });
}

void blur_across(const float* in, const float* weights, int radius, std::size_t count, Byte* HWY_RESTRICT out) {
  weigh_pairs(
      weights, radius, count, [in](int k, std::size_t i) { return (in - k)[i] + (in + k)[i]; },
      [out](std::size_t i, float sum) { out[i] = to_level(sum + 0.5F); });
}
