// Part of kernels.cpp, which includes it once for each instruction set: the loops of an affine warp. They go through
// a row in runs, first finding the places, then fetching the words, which alone is done one by one, then mixing them.

constexpr std::size_t run_length = 256;

void to_words(PlanarRow in, std::size_t count, std::uint32_t* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = in[0][i] | in[1][i] << 8 | in[2][i] << 16 | 1 << 24;
}

/// Calls `found(i, word's index, fraction of x, fraction of y)` for the place of each pixel, moved back by `offset`.
template <class Found>
HWY_INLINE void locate(const WarpSource& source, const WarpRow& row, std::size_t first, std::size_t count,
                       double offset, Found found) {
  const double* const along_x = row.along[0] + first;
  const double* const along_y = row.along[1] + first;
  const auto [start_x, start_y] = row.start;
  const double begin = -source.reach;
  const double end_x = source.extent.width + source.reach;
  const double end_y = source.extent.height + source.reach;
  const int stride = source.stride;
  const int outside_row = source.outside / stride;
  const double outside_x = source.outside % stride;
  const double outside_y = outside_row;
  // Adding the border before rounding down would move a place that lies just short of the next pixel.
  const int ahead = offset > 0 ? WarpSource::border : 0;
  const int behind = WarpSource::border - ahead;
  for (std::size_t i = 0; i < count; ++i) {
    const double x = start_x + along_x[i];
    const double y = start_y + along_y[i];
    const bool inside = (x >= begin) & (x < end_x) & (y >= begin) & (y < end_y);
    const double place_x = inside ? x + (ahead - offset) : outside_x - behind;
    const double place_y = inside ? y + (ahead - offset) : outside_y - behind;
    const int column = static_cast<int>(place_x);
    const int line = static_cast<int>(place_y);
    found(i, (line + behind) * stride + column + behind, place_x - column, place_y - line);
  }
}

void warp_nearest(const WarpSource& source, const WarpRow& row) {
  for (std::size_t first = 0; first < row.count; first += run_length) {
    const std::size_t count = std::min(run_length, row.count - first);
    int places[run_length];
    std::uint32_t words[run_length];
    locate(source, row, first, count, 0, [&](std::size_t i, int place, double, double) { places[i] = place; });
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) words[i] = source.words[places[i]];
    for (std::size_t c = 0; c < channel_count && row.out[c] != nullptr; ++c) {
      Byte* HWY_RESTRICT const out = row.out[c] + first;
      const std::uint32_t shift = 8 * c;
      for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<Byte>(words[i] >> shift);
    }
  }
}

/// The value at `t` between the middle two of `Taps` values. The cubic is Pillow's for warps, not that of its resize.
template <int Taps, class Value>
HWY_INLINE float interpolate(Value value, float t) {
  if constexpr (Taps == 2) {
    const float a = value(0);
    return a + (value(1) - a) * t;
  } else {
    const float a = value(0);
    const float b = value(1);
    const float c = value(2);
    const float d = value(3);
    return b + t * (c - a + t * (2 * (a - b) + c - d + t * (b - a + d - c)));
  }
}

template <int Taps>
void warp_filtered(const WarpSource& source, const WarpRow& row) {
  for (std::size_t first = 0; first < row.count; first += run_length) {
    const std::size_t count = std::min(run_length, row.count - first);
    int places[run_length];
    float across[run_length];
    float down[run_length];
    locate(source, row, first, count, 0.5, [&](std::size_t i, int place, double x, double y) {
      places[i] = place;
      across[i] = static_cast<float>(x);
      down[i] = static_cast<float>(y);
    });

    std::uint32_t words[Taps][run_length][Taps];
    const std::ptrdiff_t stride = source.stride;
    const std::uint32_t* const base = source.words;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t* corner = base + (places[i] - (Taps / 2 - 1) * (stride + 1));
      for (int y = 0; y < Taps; ++y) std::memcpy(words[y][i], corner + y * stride, sizeof words[y][i]);
    }

    const auto mix = [&](std::size_t i, std::uint32_t shift) __attribute__((always_inline)) {
      const auto line = [&](int y) __attribute__((always_inline)) {
        const auto level = [&](int x) { return to_float(static_cast<int>(words[y][i][x] >> shift & 255)); };
        return interpolate<Taps>(level, across[i]);
      };
      return interpolate<Taps>(line, down[i]);
    };
    float cover[run_length];
    for (std::size_t i = 0; i < count; ++i) cover[i] = Taps == 2 ? mix(i, 24) : 1;
    for (std::size_t c = 0; c < channel_count && row.out[c] != nullptr; ++c) {
      Byte* HWY_RESTRICT const out = row.out[c] + first;
      const float fill = source.fade_to[c];
      const float rounded_fill = fill + source.rounding;
      const std::uint32_t shift = 8 * c;
      for (std::size_t i = 0; i < count; ++i) out[i] = to_level((mix(i, shift) - fill) * cover[i] + rounded_fill);
    }
  }
}
