// Part of kernels.cpp, which includes it once for each instruction set: the loops that look at a pixel's neighbours.

void smooth(const Byte* in, std::ptrdiff_t stride, std::size_t count, Byte* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    const Byte* at = in + i;
    const auto row = [&](std::ptrdiff_t start) { return at[start - 1] + at[start] + at[start + 1]; };
    out[i] = static_cast<std::uint16_t>(row(-stride) + row(0) + row(stride) + 4 * *at + 6) / 13;
  }
}

/// Calls `store(i, sum)` with the weighted sum of `pair(k, i)`, which adds the inputs that lie k to either side of i.
template <class Pair, class Store>
HWY_INLINE void weigh_pairs(const float* weights, int radius, std::size_t count, Pair pair, Store store) {
  constexpr std::size_t block = 256;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t length = std::min(block, count - first);
    float sums[block];
    // Two weights to a pass halve the traffic of the sums. An odd radius has its first weight go with the middle.
    const int odd = radius % 2;
    const float middle = weights[0] / 2;
    const float beside = odd == 1 ? weights[1] : 0;
    for (std::size_t i = 0; i < length; ++i) sums[i] = middle * pair(0, first + i) + beside * pair(odd, first + i);
    for (int k = odd + 1; k < radius; k += 2) {
      const float inner = weights[k];
      const float outer = weights[k + 1];
      for (std::size_t i = 0; i < length; ++i) sums[i] += inner * pair(k, first + i) + outer * pair(k + 1, first + i);
    }
    for (std::size_t i = 0; i < length; ++i) store(first + i, sums[i]);
  }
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
