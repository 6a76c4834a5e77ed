#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/pixels.hpp"
#include "ringfeed/transforms.hpp"

namespace ringfeed::image {

/// What the value steps make of each of a channel's 256 levels. However many steps there are, a sample pays for
/// one look-up per element. No output needs to be aligned.
class ValueTable {
 public:
  /// Follows one more step with torch's arithmetic. All but `to_tensor`, `to_dtype` and `normalize` change nothing.
  void apply(const Transform& step);

  DType dtype() const { return conversions_.empty() ? DType::uint8 : conversions_.back().to; }

  /// Writes `count` elements of `dtype()`.
  void convert(std::size_t channel, const std::uint8_t* levels, std::size_t count, std::byte* out) const;

  /// Writes `count` pixels of three elements each.
  void interleave(const PlanarRow& levels, std::size_t count, std::byte* out) const;

  /// Writes the element that `value` becomes if it is put into the image after the first `done` value steps.
  void write(double value, std::size_t done, std::size_t channel, std::byte* out) const;

 private:
  using PerChannel = std::array<double, channel_count>;

  /// `(value - offset) / divisor * factor`, each step rounded to the type.
  struct Conversion {
    DType to;
    PerChannel offset{};
    PerChannel divisor{1, 1, 1};
    double factor = 1;
  };

  std::vector<Conversion> conversions_;
  std::size_t bytes_until_ = 0;  ///< How many of them end in the last return to bytes.
  std::array<std::array<std::byte, 256 * sizeof(double)>, channel_count> elements_{};
};

}  // namespace ringfeed::image
