#include "image/taps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ringfeed::image {
namespace {

/// Finds the inputs that are used, and counts `first` from the lowest of them.
Taps rebased(Taps taps) {
  int begin = std::numeric_limits<int>::max();
  int end = 0;
  for (std::size_t i = 0; i < taps.first.size(); ++i) {
    if (taps.first[i] == Taps::fill_place) continue;
    begin = std::min(begin, taps.first[i]);
    end = std::max(end, taps.first[i] + (taps.filters() ? taps.count[i] : 1));
  }
  // Even pure fill asks for a pixel, so that a broken file is an error whatever the crop.
  taps.needed = end > 0 ? Slice{begin, end - begin} : Slice{0, 1};
  for (int& first : taps.first) {
    if (first != Taps::fill_place) first -= begin;
  }
  return taps;
}

double triangle(double distance) { return std::max(1 - distance, 0.0); }

double catmull_rom(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

template <double (*kernel)(double), int Radius>
Taps filter_taps(const Axis& axis, Slice wanted) {
  const int inputs = axis.input.count;
  const double scale = static_cast<double>(inputs) / axis.length;
  // Widening the kernel along with the reduction is what antialiases.
  const double widening = std::max(scale, 1.0);
  const double reach = Radius * widening;
  const auto centre_of = [&](int i) { return (wanted[i] + 0.5) * scale; };
  const auto nearest_edge = [&](double at) { return static_cast<int>(std::clamp<double>(at + 0.5, 0, inputs)); };

  Taps taps;
  taps.first.resize(wanted.count);
  taps.count.resize(wanted.count);
  for (int i = 0; i < wanted.count; ++i) {
    taps.first[i] = nearest_edge(centre_of(i) - reach);
    taps.count[i] = nearest_edge(centre_of(i) + reach) - taps.first[i];
  }
  taps.longest = std::ranges::max(taps.count);
  // Weights shrink as the kernel widens. More places keep their precision, and the largest still fits 16 bits.
  taps.weight_bits = std::min(14 + std::ilogb(widening), max_weight_bits);
  taps.table.resize(taps.start_of(wanted.count));

  const bool flipped = axis.input.step < 0;
  const double narrowing = 1 / widening;
  std::vector<double> exact(taps.longest);
  for (int i = 0; i < wanted.count; ++i) {
    const int count = taps.count[i];
    const double offset = taps.first[i] + 0.5 - centre_of(i);
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += exact[k] = kernel(std::abs(offset + k) * narrowing);
    const double unit = (1 << taps.weight_bits) / sum;
    for (int k = 0; k < count; ++k) {
      taps.table[taps.start_of(i) + (flipped ? count - 1 - k : k)] =
          static_cast<std::int16_t>(exact[k] * unit + std::copysign(0.5, exact[k]));
    }
    taps.first[i] = axis.input[taps.first[i] + (flipped ? count - 1 : 0)];
  }
  return rebased(std::move(taps));
}

Taps nearest_taps(const Axis& axis, Slice wanted) {
  // Pillow adds up the step instead of multiplying it, and the rounding errors decide ties.
  const double step = static_cast<double>(axis.input.count) / axis.length;
  std::vector<int> nearest(std::max(wanted[0], wanted[wanted.count - 1]) + 1);
  double position = step / 2;
  for (int& input : nearest) {
    input = std::min(static_cast<int>(position), axis.input.count - 1);
    position += step;
  }
  Taps taps;
  for (int i = 0; i < wanted.count; ++i) taps.first.push_back(axis.input[nearest[wanted[i]]]);
  return rebased(std::move(taps));
}

/// The input that shows at `position`, which may lie to either side of the input.
int padded_input(Slice input, int position, PaddingMode mode) {
  if (position >= 0 && position < input.count) return input[position];
  if (mode == PaddingMode::constant) return Taps::fill_place;
  if (mode == PaddingMode::edge || input.count == 1) return input[std::clamp(position, 0, input.count - 1)];
  const int repeated_edge = mode == PaddingMode::symmetric ? 1 : 0;
  const int period = 2 * (input.count - 1 + repeated_edge);
  const int phase = (position % period + period) % period;
  return input[phase < input.count ? phase : period - repeated_edge - phase];
}

}  // namespace

Taps make_taps(const Axis& axis, Slice wanted, Interpolation interpolation) {
  if (interpolation == Interpolation::nearest) return nearest_taps(axis, wanted);
  if (interpolation == Interpolation::bicubic) return filter_taps<catmull_rom, 2>(axis, wanted);
  return filter_taps<triangle, 1>(axis, wanted);
}

Taps make_taps(const Axis& axis, Slice wanted, const Padding& padding) {
  Taps taps;
  for (int i = 0; i < wanted.count; ++i) {
    taps.first.push_back(padded_input(axis.input, wanted[i] - axis.before, padding.mode));
  }
  return rebased(std::move(taps));
}

}  // namespace ringfeed::image
