#pragma once

#include <optional>

#include "image/bytes.hpp"
#include "image/pixels.hpp"

namespace ringfeed::image {

/// Decodes the zlib stream of a PNG that is not interlaced and has `channels` bytes to a pixel: grey or RGB, with or
/// without alpha. Nothing unless the stream holds exactly the image, without fault.
std::optional<Pixels> decode_png_rows(Bytes stream, Extent extent, std::size_t channels, Box box, Scratch& scratch);

}  // namespace ringfeed::image
