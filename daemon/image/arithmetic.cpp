#include "image/arithmetic.hpp"

#include <cmath>
#include <numbers>
#include <vector>

namespace ringfeed::image {
namespace {

/// The sine of `angle` plus so many right angles.
double turned_sine(double angle, int quarters) {
  const double within_turn = std::fmod(angle, 360);
  const double nearest = std::rint(within_turn / 90);
  const double x = (within_turn - 90 * nearest) * (std::numbers::pi / 180);
  const int quadrant = (static_cast<int>(nearest) + quarters) & 3;
  const bool cosine = quadrant % 2 == 1;
  double series = 1;
  for (int n = cosine ? 18 : 19; n > 1; n -= 2) series = 1 - series * x * x / (n * (n - 1));
  return (quadrant < 2 ? 1 : -1) * (cosine ? series : x * series);
}

std::vector<float> tabulate_normal() {
  constexpr int half = 1 << 15;
  constexpr double step = 1.0 / 2048;
  const double parts_per_area = 2 * half / std::sqrt(2 * std::numbers::pi);
  std::vector<float> quantiles(std::size_t{2} * half);
  double parts = 0;  // Between 0 and the strip.
  for (int strip = 0, next = 0; next < half; ++strip) {
    const double in_strip = bell((strip + 0.5) * step) * step * parts_per_area;
    for (; next < half && next + 0.5 < parts + in_strip; ++next) {
      quantiles[half + next] = static_cast<float>((strip + (next + 0.5 - parts) / in_strip) * step);
      quantiles[half - 1 - next] = -quantiles[half + next];
    }
    parts += in_strip;
  }
  return quantiles;
}

}  // namespace

double sin_degrees(double angle) { return turned_sine(angle, 0); }

double cos_degrees(double angle) { return turned_sine(angle, 1); }

double bell(double x) {
  const double halvings = x * x / 2 * std::numbers::log2e;
  if (!(halvings < 1000)) return 0;
  const int whole = static_cast<int>(halvings);
  const double rest = (halvings - whole) * std::numbers::ln2;
  double series = 1;
  for (int n = 14; n > 0; --n) series = 1 - series * rest / n;
  return std::ldexp(series, -whole);
}

double uniform(double low, double high, spec::Random& random) { return low + (high - low) * random.uniform(); }

// This is `low * (high / low)^u` for a uniform u, one binary digit of u at a time.
double log_uniform(double low, double high, spec::Random& random) {
  const std::uint64_t digits = random.bits();
  double value = low;
  double root = high / low;
  for (int i = 0; i < 24; ++i) {
    root = std::sqrt(root);
    value *= (digits >> i & 1) != 0 ? root : 1;
  }
  return value;
}

float normal_quantile(std::uint16_t part) {
  static const std::vector<float> quantiles = tabulate_normal();
  return quantiles[part];
}

}  // namespace ringfeed::image
