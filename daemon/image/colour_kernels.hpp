// Part of kernels.cpp, which includes it once for each instruction set: the loops that look at one pixel at a time.

void luma(PlanarRow in, std::size_t count, bool as_torch, Byte* HWY_RESTRICT out) {
  const auto [red, green, blue] = in;
  if (as_torch) {
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = to_level(0.2989F * to_float(red[i]) + 0.587F * to_float(green[i]) + 0.114F * to_float(blue[i]));
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) out[i] = (19595 * red[i] + 38470 * green[i] + 7471 * blue[i] + 32768) >> 16;
  }
}

std::uint64_t sum(const Byte* in, std::size_t count) {
  constexpr std::size_t safe_count = 1 << 24;
  std::uint64_t total = 0;
  for (std::size_t first = 0; first < count; first += safe_count) {
    std::uint32_t part = 0;
    for (std::size_t i = first, end = std::min(count, first + safe_count); i < end; ++i) part += in[i];
    total += part;
  }
  return total;
}

std::array<Byte, 2> range(const Byte* in, std::size_t count) {
  Byte least = 255;
  Byte greatest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    least = in[i] < least ? in[i] : least;
    greatest = in[i] > greatest ? in[i] : greatest;
  }
  return {least, greatest};
}

template <class Base>
HWY_INLINE void blend_with(Byte* HWY_RESTRICT levels, std::size_t count, Base base, double factor, bool as_torch) {
  const auto share = static_cast<float>(factor);
  const auto rest = static_cast<float>(1 - factor);
  if (as_torch) {
    for (std::size_t i = 0; i < count; ++i) levels[i] = to_level(share * to_float(levels[i]) + rest * base(i));
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      levels[i] = to_level(base(i) + share * (to_float(levels[i]) - base(i)) + 0.5F);
    }
  }
}

void blend(Byte* HWY_RESTRICT levels, std::size_t count, const Byte* base, double factor, bool as_torch) {
  blend_with(levels, count, [base](std::size_t i) { return to_float(base[i]); }, factor, as_torch);
}

void blend_flat(Byte* levels, std::size_t count, float base, double factor, bool as_torch) {
  blend_with(levels, count, [base](std::size_t /*i*/) { return base; }, factor, as_torch);
}

void mask_and_invert(Byte* levels, std::size_t count, Byte mask, int threshold) {
  const Byte flipped = threshold > 255 ? 0 : 255;
  const auto first = static_cast<Byte>(threshold);
  for (std::size_t i = 0; i < count; ++i) levels[i] = (levels[i] & mask) ^ (levels[i] >= first ? flipped : 0);
}

/// A colour's hue, in sixths of a turn, is `origin + (plus - minus) / (high - low)`.
struct Shade {
  int high, low, origin, plus, minus;
};

/// Which sixth of the circle a colour lies in, where 6 is 0, and its two lower levels. The highest never changes.
struct Ranked {
  int sixth, middle, low;
};

/// In three loops, since GCC would join the conditions of one into branches, which it does not vectorise.
template <class Turn>
// NOLINTNEXTLINE(readability-non-const-parameter): the last loop writes through all three.
HWY_INLINE void turn_hues(Byte* red, Byte* green, Byte* blue, std::size_t total, Turn turn) {
  constexpr std::size_t stretch = 512;
  Byte high[stretch], low[stretch], origin[stretch], plus[stretch], minus[stretch], sixth[stretch], middle[stretch];
  for (std::size_t first = 0; first < total; first += stretch) {
    const auto count = std::min(stretch, total - first);
    for (std::size_t i = 0; i < count; ++i) {
      const Byte r = red[first + i];
      const Byte g = green[first + i];
      const Byte b = blue[first + i];
      const Byte top = high[i] = HWY_MAX(r, HWY_MAX(g, b));
      low[i] = HWY_MIN(r, HWY_MIN(g, b));
      plus[i] = top - (r == top ? b : g == top ? r : g);
      minus[i] = top - (r == top ? g : g == top ? b : r);
      origin[i] = r == top ? 0 : g == top ? 2 : 4;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Ranked to = turn(Shade{high[i], low[i], origin[i], plus[i], minus[i]});
      sixth[i] = static_cast<Byte>(to.sixth);
      middle[i] = static_cast<Byte>(to.middle);
      low[i] = static_cast<Byte>(to.low);
    }
    // A channel is highest in the two sixths beside its own hue, and lowest in the opposite two.
    for (Byte ahead = 1; Byte* const levels : {red, green, blue}) {
      for (std::size_t i = 0; i < count; ++i) {
        const Byte since = sixth[i] + ahead;
        const Byte phase = since > 5 ? since - 6 : since;
        const auto only_if = [](bool holds, Byte level) {
          return static_cast<Byte>(level & -static_cast<Byte>(holds));
        };
        levels[first + i] = only_if(phase < 2, high[i]) | only_if(phase == 2, middle[i]) |
                            only_if(static_cast<Byte>(phase - 3) < 2, low[i]) | only_if(phase == 5, middle[i]);
      }
      ahead = (ahead + 4) % 6;
    }
  }
}

void shift_hue(Byte* red, Byte* green, Byte* blue, std::size_t count, double turns, bool as_torch) {
  const auto in_floats = [sixths = static_cast<float>(6 * turns)](Shade in) __attribute__((always_inline)) {
    const int spread = in.high - in.low;
    const float hue = to_float(in.origin + 6) + to_float(in.plus - in.minus) / to_float(HWY_MAX(spread, 1)) + sixths;
    const int whole = static_cast<int>(hue);
    // The middle level rises through the even sixths, and falls through the odd ones.
    const int odd = whole & 1;
    const float middle =
        to_float(in.low + odd * spread) + to_float(spread - 2 * odd * spread) * (hue - to_float(whole));
    const int turns_past = whole * 43 >> 8;  // Divides by 6.
    return Ranked{whole - 6 * turns_past, static_cast<int>(middle * (255.999F / 255)), in.low};
  };
  // Pillow goes through hue and saturation in bytes. One step of hue is up to six levels, so its roundings all matter.
  const auto in_bytes = [steps = static_cast<int>(turns * 255)](Shade in) __attribute__((always_inline)) {
    const float spread = to_float(HWY_MAX(in.high - in.low, 1));
    const double plus = to_float(in.plus) / spread;
    const double minus = to_float(in.minus) / spread;
    const double turn = static_cast<float>(in.origin + plus - minus) * (1.0 / 6) + 1;
    const int hue = static_cast<int>(static_cast<float>(turn - static_cast<int>(turn)) * 255.0);
    const float ratio = to_float(in.high - in.low) / to_float(HWY_MAX(in.high, 1));
    const float saturation = to_float(static_cast<int>(ratio * 255.0)) / 255;

    const int sixths = 6 * ((hue + steps) & 255);
    const int whole = (sixths + 1) * 257 >> 16;  // Divides by 255.
    const float part = to_float(sixths - 255 * whole) / 255;
    const int odd = whole & 1;
    const double drop = odd * double{saturation * part} + (1 - odd) * (saturation * (1.0 - part));
    // NOLINTBEGIN(bugprone-incorrect-roundings): neither is negative, and lround does not vectorise.
    return Ranked{whole, static_cast<int>(in.high * (1 - drop) + 0.5),
                  static_cast<int>(to_float(in.high) * (1 - saturation) + 0.5F)};
    // NOLINTEND(bugprone-incorrect-roundings)
  };
  as_torch ? turn_hues(red, green, blue, count, in_floats) : turn_hues(red, green, blue, count, in_bytes);
}
