#pragma once

#include "image/decoder.hpp"
#include "image/geometry.hpp"
#include "image/resample.hpp"

namespace ringfeed::image {

/// Decodes as much of the image as `geometry` uses, runs its stages, and gives the result's rows to `sink`.
/// With `transpose`, the geometry refers to the transposed image.
void render(Decoder& decoder, bool transpose, const Geometry& geometry, const RowSink& sink);

}  // namespace ringfeed::image
