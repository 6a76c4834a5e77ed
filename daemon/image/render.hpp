#pragma once

#include <span>

#include "image/decoder.hpp"
#include "image/geometry.hpp"
#include "image/resample.hpp"

namespace ringfeed::image {

/// A stage, narrowed to the part of it that is used.
struct Pass {
  Taps rows;
  Taps columns;
  Colour fill{};
};

/// Works back from the result, as each stage tells what it needs of the one before. Returns the last pass first.
std::vector<Pass> plan_passes(const Geometry& geometry);

/// What the passes use of the image. With `transpose`, they refer to the transposed image.
Box stored_box(std::span<const Pass> passes, bool transpose);

/// Decodes the stored box, runs the passes, and gives the result's rows to `sink`.
void render(Decoder& decoder, bool transpose, std::span<const Pass> passes, const RowSink& sink);

}  // namespace ringfeed::image
