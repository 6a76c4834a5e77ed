#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/pixels.hpp"
#include "ringfeed/transforms.hpp"

namespace ringfeed::image {

/// What the value steps make of each of a channel's 256 levels. However many steps there are, a sample pays for
/// one look-up per element.
class ValueTable {
 public:
  ValueTable();

  /// Follows one more step with torch's arithmetic. Crops, flips and resizes change nothing.
  void apply(const Transform& step);

  DType dtype() const { return dtype_; }

  /// The level that has this value. Not for use after `normalize`.
  double level_of(double value) const { return value * (255 / values_[0][255]); }

  /// Writes `count` elements of `dtype()` to `out`, which need not be aligned.
  void convert(std::size_t channel, const std::uint8_t* levels, std::size_t count, std::byte* out) const;

 private:
  template <class T>
  using Table = std::array<std::array<T, 256>, channel_count>;

  template <class Function>
  void update(Function function);

  DType dtype_ = DType::uint8;
  Table<double> values_;
  Table<float> floats_;
};

}  // namespace ringfeed::image
