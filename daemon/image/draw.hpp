#pragma once

#include <optional>
#include <span>

#include "image/geometry.hpp"
#include "spec/random.hpp"

namespace ringfeed::image {

/// Adds the crops, flips, resizes and padding of `steps` to `geometry`, with torchvision's arithmetic and
/// distributions. The steps are valid, and give their fills in levels from 0 to 255.
/// Throws DataError if the image does not suit them.
void draw(std::span<const Transform> steps, spec::Random& random, Geometry& geometry);

/// The extent that `steps` give to every image, if there is one.
std::optional<Extent> fixed_extent_of(std::span<const Transform> steps);

}  // namespace ringfeed::image
