#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "cli/tile.hpp"

namespace ringfeed::cli {

/// Writes the tiles as a PNG, row by row. Bytes, and floats from 0 to 1, keep their meaning. Other values are
/// stretched from black to white, for each field and channel over all tiles, which undoes `normalize`.
void write_grid(std::span<const Tile> tiles, std::size_t columns, const std::string& path);

}  // namespace ringfeed::cli
