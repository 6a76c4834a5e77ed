#include "image/motion.hpp"

#include <algorithm>
#include <cmath>

#include "image/arithmetic.hpp"
#include "image/draw.hpp"

namespace ringfeed::image {
namespace {

double image_of(const std::array<double, 3>& row, double x, double y) { return row[0] * x + row[1] * y + row[2]; }

/// From {the most either way} or {min, max}. torchvision draws floats.
double draw_within(std::span<const double> range, spec::Random& random) {
  return static_cast<float>(uniform(range.size() == 1 ? -range[0] : range[0], range.back(), random));
}

/// The whole pixels that hold a rotated image, as each backend counts them.
Extent extent_around(const Affine& map, Extent from, Backend backend) {
  const double slack = backend == Backend::tensor ? 1e-4 : 0;
  const auto span = [&](const std::array<double, 3>& row) {
    const auto [low, high] = std::minmax({image_of(row, 0, 0), image_of(row, from.width, 0),
                                          image_of(row, 0, from.height), image_of(row, from.width, from.height)});
    const auto toward_zero = [&](double at) { return at - std::copysign(std::min(slack, std::abs(at)), at); };
    return std::llrint(std::ceil(high > 0 ? toward_zero(high) : high) - std::floor(low < 0 ? toward_zero(low) : low));
  };
  return checked_extent(span(map[1]), span(map[0]));
}

}  // namespace

Warp warp_of(const Motion& motion, Interpolation interpolation, const std::vector<double>& fill, const Draft& draft) {
  const Extent extent = draft.extent();
  const auto centre = motion.centre.empty() ? std::array{extent.width / 2.0, extent.height / 2.0}
                                            : std::array{motion.centre[0], motion.centre[1]};
  // Where the motion takes the x axis and the y axis, before scaling. Its determinant is 1.
  const double stretch = cos_degrees(motion.shear_degrees);
  const double xx = cos_degrees(motion.degrees - motion.shear_degrees) / stretch;
  const double xy = sin_degrees(motion.degrees - motion.shear_degrees) / stretch;
  const double yx = -(xx * motion.shear_slope + sin_degrees(motion.degrees));
  const double yy = cos_degrees(motion.degrees) - xy * motion.shear_slope;
  Affine map{{{yy / motion.scale, -yx / motion.scale}, {-xy / motion.scale, xx / motion.scale}}};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    map[axis][2] = image_of(map[axis], -centre[0] - motion.shift[0], -centre[1] - motion.shift[1]) + centre[axis];
  }
  return {map, extent, interpolation, fill.empty() ? std::nullopt : std::optional(draft.colour_of(fill))};
}

void draw(const random_rotation& step, spec::Random& random, Draft& draft) {
  const double degrees = draw_within(step.degrees, random);
  Warp warp = warp_of({.degrees = -degrees, .centre = step.center}, step.interpolation, step.fill, draft);
  if (step.expand) {
    const Extent from = warp.extent;
    const bool on_its_side = step.center.empty() && cos_degrees(degrees) == 0;
    warp.extent = on_its_side ? Extent{from.width, from.height} : extent_around(warp.map, from, draft.backend);
    for (auto& row : warp.map) {
      row[2] = image_of(row, (from.width - warp.extent.width) / 2.0, (from.height - warp.extent.height) / 2.0);
    }
  }
  draft.add(warp);
}

void draw(const random_affine& step, spec::Random& random, Draft& draft) {
  Motion motion{.degrees = draw_within(step.degrees, random), .centre = step.center};
  for (std::size_t axis = 0; axis < step.translate.size(); ++axis) {
    const double most = step.translate[axis] * (axis == 0 ? draft.extent().width : draft.extent().height);
    motion.shift[axis] = std::rint(uniform(-most, most, random));
  }
  if (!step.scale.empty()) motion.scale = draw_within(step.scale, random);
  const std::span shear(step.shear);
  if (!shear.empty()) {
    const double degrees = draw_within(shear.size() == 4 ? shear.first(2) : shear, random);
    motion.shear_slope = sin_degrees(degrees) / cos_degrees(degrees);
  }
  if (shear.size() == 4) motion.shear_degrees = draw_within(shear.last(2), random);
  draft.add(warp_of(motion, step.interpolation, step.fill, draft));
}

}  // namespace ringfeed::image
