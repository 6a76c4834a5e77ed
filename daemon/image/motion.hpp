#pragma once

#include <array>
#include <vector>

#include "image/draft.hpp"

namespace ringfeed::image {

/// What torchvision's `affine` does to an image: shears, turns clockwise and scales it about `centre`, then shifts it.
struct Motion {
  double degrees = 0;
  std::array<double, 2> shift{};
  double scale = 1;
  double shear_slope = 0;      ///< Along x, as a tangent.
  double shear_degrees = 0;    ///< Along y.
  std::vector<double> centre;  ///< Empty for the middle of the image.
};

/// The warp that moves the draft's image so, and keeps its extent.
Warp warp_of(const Motion& motion, Interpolation interpolation, const std::vector<double>& fill, const Draft& draft);

}  // namespace ringfeed::image
