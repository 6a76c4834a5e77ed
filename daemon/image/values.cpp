#include "image/values.hpp"

#include <bit>
#include <cstring>

#include "image/kernels.hpp"

namespace ringfeed::image {
namespace {

/// The upper half of a float, rounded to the nearest, and from halfway to the even.
std::uint16_t bfloat16_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// torch computes with 16-bit floats as 32-bit ones, and rounds each result.
double rounded_to(DType dtype, double value) {
  if (dtype == DType::float64) return value;
  const auto single = static_cast<float>(value);
  if (dtype == DType::float16) return static_cast<float>(static_cast<_Float16>(single));
  return dtype == DType::bfloat16 ? std::bit_cast<float>(std::uint32_t{bfloat16_bits(single)} << 16) : single;
}

template <class T>
void put(T element, std::byte* out) {
  std::memcpy(out, &element, sizeof element);
}

/// Calls `copy` with the element's size as a constant.
template <class Copy>
void with_size_of(DType dtype, Copy copy) {
  if (size_of(dtype) == 2) return copy(std::integral_constant<std::size_t, 2>());
  if (size_of(dtype) == 4) return copy(std::integral_constant<std::size_t, 4>());
  copy(std::integral_constant<std::size_t, 8>());
}

}  // namespace

void ValueTable::apply(const Transform& step) {
  if (std::holds_alternative<to_tensor>(step)) {
    conversions_.push_back({.to = DType::float32, .divisor = {255, 255, 255}});
  } else if (const auto* norm = std::get_if<normalize>(&step)) {
    Conversion conversion{dtype()};
    for (std::size_t c = 0; c < channel_count; ++c) {
      conversion.offset[c] = rounded_to(dtype(), norm->mean[c % norm->mean.size()]);
      conversion.divisor[c] = rounded_to(dtype(), norm->std[c % norm->std.size()]);
    }
    conversions_.push_back(conversion);
  } else if (const auto* cast = std::get_if<to_dtype>(&step)) {
    const double factor = dtype() == DType::uint8 && cast->scale ? 1.0 / 255 : 1.0;
    conversions_.push_back(
        {.to = cast->dtype, .factor = cast->dtype == DType::float64 ? factor : static_cast<float>(factor)});
  } else {
    return;
  }
  // Validation admits a return to bytes only where it restores them.
  if (dtype() == DType::uint8) {
    bytes_until_ = conversions_.size();
    return;
  }
  for (std::size_t c = 0; c < channel_count; ++c) {
    for (std::size_t level = 0; level < 256; ++level) {
      write(static_cast<double>(level), bytes_until_, c, &elements_[c][level * size_of(dtype())]);
    }
  }
}

void ValueTable::write(double value, std::size_t done, std::size_t channel, std::byte* out) const {
  if (done > 0) value = rounded_to(conversions_[done - 1].to, static_cast<float>(value));
  for (std::size_t i = done; i < conversions_.size(); ++i) {
    const auto& [to, offset, divisor, factor] = conversions_[i];
    value = rounded_to(to, rounded_to(to, value) - offset[channel]);
    value = rounded_to(to, rounded_to(to, value / divisor[channel]) * factor);
  }
  if (dtype() == DType::float32) return put(static_cast<float>(value), out);
  if (dtype() == DType::float16) return put(static_cast<_Float16>(static_cast<float>(value)), out);
  if (dtype() == DType::bfloat16) return put(bfloat16_bits(static_cast<float>(value)), out);
  put(value, out);
}

void ValueTable::convert(std::size_t channel, const std::uint8_t* levels, std::size_t count, std::byte* out) const {
  if (dtype() == DType::uint8) return void(std::memcpy(out, levels, count));
  with_size_of(dtype(), [=, table = elements_[channel].data()](auto size) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) std::memcpy(out + i * size, table + levels[i] * size, size);
  });
}

void ValueTable::interleave(const PlanarRow& levels, std::size_t count, std::byte* out) const {
  if (dtype() == DType::uint8) return kernels().interleave(levels, count, reinterpret_cast<std::uint8_t*>(out));
  with_size_of(dtype(), [=, tables = elements_.data()](auto size) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t c = 0; c < channel_count; ++c) {
        std::memcpy(out + (i * channel_count + c) * size, tables[c].data() + levels[c][i] * size, size);
      }
    }
  });
}

}  // namespace ringfeed::image
