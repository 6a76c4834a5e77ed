#pragma once

#include <cstddef>
#include <cstdint>

namespace ringfeed {

/// An element type, named as in torch.
enum class DType : std::uint8_t { uint8, int64, float32, float64 };

constexpr std::size_t size_of(DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return 1;
    case DType::float32:
      return 4;
    case DType::int64:
    case DType::float64:
      return 8;
  }
  return 0;
}

}  // namespace ringfeed
