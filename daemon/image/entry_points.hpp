#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ringfeed::image {

/// All that is needed to begin decoding a JPEG's scan at one MCU.
struct EntryPoint {
  std::uint32_t bit = 0;             ///< In the scan without its stuffing and markers.
  std::array<std::int16_t, 4> dc{};  ///< Of each component's block before it.
};

/// Where decoding can begin in one JPEG file: at the same columns in each row of MCUs.
struct EntryPoints {
  std::uint64_t file_hash = 0;
  std::vector<int> columns;        ///< Rising.
  std::vector<EntryPoint> points;  ///< Row by row, from the top.

  std::size_t size_in_bytes() const {
    return sizeof(EntryPoints) + columns.capacity() * sizeof(int) + points.capacity() * sizeof(EntryPoint);
  }
};

}  // namespace ringfeed::image
