#pragma once

#include "image/decoder.hpp"

namespace ringfeed::image {

/// What turns stored pixels upright: first the transposition, then the flips.
struct Orientation {
  bool transpose = false;
  bool flip_vertically = false;
  bool flip_horizontally = false;
};

/// From EXIF, else from XMP. Missing or broken metadata leaves the image as it is.
Orientation orientation_of(const Metadata& metadata);

}  // namespace ringfeed::image
