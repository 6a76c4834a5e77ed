#include "image/values.hpp"

#include <cstring>

namespace ringfeed::image {
namespace {

template <class T>
void look_up(const std::array<T, 256>& table, const std::uint8_t* levels, std::size_t count, std::byte* out) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * sizeof(T), &table[levels[i]], sizeof(T));
}

}  // namespace

/// Replaces each value by `function(value, channel, level)`, with `value` in the precision that torch would use.
template <class Function>
void ValueTable::update(Function function) {
  for (std::size_t c = 0; c < channel_count; ++c) {
    for (int level = 0; level < 256; ++level) {
      double& value = values_[c][level];
      value = dtype_ == DType::float64 ? function(value, c, level) : function(floats_[c][level], c, level);
      floats_[c][level] = static_cast<float>(value);
    }
  }
}

ValueTable::ValueTable() : values_{}, floats_{} { apply(to_dtype{DType::uint8}); }

void ValueTable::apply(const Transform& step) {
  if (std::holds_alternative<to_tensor>(step)) {
    dtype_ = DType::float32;
    update([](auto value, auto...) { return value / 255; });
  } else if (const auto* norm = std::get_if<normalize>(&step)) {
    update([&]<class T>(T value, std::size_t c, int /*level*/) {
      return (value - static_cast<T>(norm->mean[c % norm->mean.size()])) /
             static_cast<T>(norm->std[c % norm->std.size()]);
    });
  } else if (const auto* cast = std::get_if<to_dtype>(&step)) {
    const double factor = dtype_ == DType::uint8 && cast->scale ? 1.0 / 255 : 1.0;
    dtype_ = cast->dtype;
    // Validation admits a return to bytes only where it restores them.
    update([&]<class T>(T value, std::size_t /*c*/, int level) {
      return dtype_ == DType::uint8 ? static_cast<T>(level) : value * static_cast<T>(factor);
    });
  }
}

void ValueTable::convert(std::size_t channel, const std::uint8_t* levels, std::size_t count, std::byte* out) const {
  if (dtype_ == DType::uint8) {
    std::memcpy(out, levels, count);
  } else if (dtype_ == DType::float32) {
    look_up(floats_[channel], levels, count, out);
  } else {
    look_up(values_[channel], levels, count, out);
  }
}

}  // namespace ringfeed::image
