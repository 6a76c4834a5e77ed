#pragma once

#include <cstddef>
#include <cstdint>

namespace ringfeed {

/// An element type, named as in torch, whose `bool` is `boolean` here.
enum class DType : std::uint8_t {
  uint8,
  int64,
  float32,
  float64,
  boolean,
  int8,
  int16,
  int32,
  uint16,
  uint32,
  uint64,
  float16,
  complex64,
  complex128,
  bfloat16
};

constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::int8:
    case DType::uint8:
      return 1;
    case DType::int16:
    case DType::uint16:
    case DType::float16:
    case DType::bfloat16:
      return 2;
    case DType::int32:
    case DType::uint32:
    case DType::float32:
      return 4;
    case DType::int64:
    case DType::uint64:
    case DType::float64:
    case DType::complex64:
      return 8;
    case DType::complex128:
      return 16;
  }
  return 0;
}

}  // namespace ringfeed
