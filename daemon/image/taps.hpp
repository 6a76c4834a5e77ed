#pragma once

#include <cstdint>
#include <vector>

#include "image/geometry.hpp"

namespace ringfeed::image {

/// Weights have at most this many binary places, so that a weighted sum of bytes fits 32 bits.
inline constexpr int max_weight_bits = 22;

/// Along one axis, the inputs that each wanted output is made of.
struct Taps {
  static constexpr int fill_place = -1;

  Slice needed;            ///< Every input that is used, in rising order.
  std::vector<int> first;  ///< Per output: its first input, counted from the start of `needed`, or fill_place.

  // The rest is empty where each output is a copy of one input.
  std::vector<int> count;
  int longest = 0;
  int weight_bits = 0;
  std::vector<std::int16_t> table;

  bool filters() const { return !count.empty(); }

  /// Zeros lie before an output's weights, and behind them up to and including index `longest`.
  const std::int16_t* weights(std::size_t output) const { return &table[start_of(output)]; }
  std::size_t start_of(std::size_t output) const { return 1 + output * (longest + 1); }
};

/// For Pillow's resize with this filter.
Taps make_taps(const Axis& axis, Slice wanted, Interpolation interpolation);

/// For NumPy's padding in this mode.
Taps make_taps(const Axis& axis, Slice wanted, const Padding& padding);

}  // namespace ringfeed::image
