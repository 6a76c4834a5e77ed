#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ringfeed/batch.hpp"

namespace ringfeed::cli {

/// A field of a sample as a small picture, in the field's own units.
struct Tile {
  static constexpr int max_side = 256;

  int height = 0;
  int width = 0;
  std::vector<std::array<float, 3>> pixels;
  DType dtype = DType::uint8;
  std::size_t field = 0;
};

/// The fields that can be drawn, of a batch that is not stacked. A volume shows its middle slice.
std::vector<Tile> tiles_of(const Batch& batch);

}  // namespace ringfeed::cli
