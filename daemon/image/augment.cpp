// AutoAugment, RandAugment and TrivialAugment: the same operations, chosen in three ways.

#include <cmath>

#include "image/draw.hpp"
#include "image/motion.hpp"
#include "image/policies.hpp"

namespace ringfeed::image {
namespace {

/// What the highest magnitude stands for.
struct Extremes {
  double shear;
  double shift;  ///< In pixels, or 0 for `shift_share` of the side.
  double degrees;
  double enhancement;
  int dropped_bits;
};

constexpr Extremes usual_extremes{0.3, 0, 30, 0.9, 4};
constexpr Extremes wide_extremes{0.99, 32, 135, 0.99, 6};
constexpr double shift_share = 150.0 / 331;

struct Magnitude {
  int bin;
  int bins;

  /// As `torch.linspace` has it. Whole pixels and levels are cut from this, so its rounding shows.
  double between(double from, double to) const {
    const auto first = static_cast<float>(from);
    const auto last = static_cast<float>(to);
    const float step = (last - first) / static_cast<float>(bins - 1);
    return bin < bins / 2 ? std::fma(step, static_cast<float>(bin), first)
                          : std::fma(step, static_cast<float>(bin - (bins - 1)), last);
  }
};

void augment(const auto& step, Operation operation, Magnitude magnitude, const Extremes& extremes, spec::Random& random,
             Draft& draft) {
  const auto either_way = [&](double most) { return magnitude.between(0, most) * (random.below(2) == 0 ? -1 : 1); };
  const auto shift = [&](int side) {
    return std::trunc(either_way(extremes.shift > 0 ? extremes.shift : shift_share * side));
  };
  const auto warp = [&](const Motion& motion) { return warp_of(motion, step.interpolation, step.fill, draft); };
  const auto enhance = [&](Enhance::Quality quality) {
    draft.add(Enhance{quality, 1 + either_way(extremes.enhancement)});
  };
  const auto shear = [&](std::size_t axis) {
    Warp sheared = warp({});
    sheared.map[axis][1 - axis] = either_way(extremes.shear);
    draft.add(sheared);
  };
  // A shift by whole pixels gives the same with any filter.
  const auto translate = [&](double x, double y) {
    draft.add(warp_of({.shift = {x, y}}, Interpolation::nearest, step.fill, draft));
  };
  switch (operation) {
    case Operation::identity:
      return;
    case Operation::shear_x:
      return shear(0);
    case Operation::shear_y:
      return shear(1);
    case Operation::translate_x:
      return translate(shift(draft.extent().width), 0);
    case Operation::translate_y:
      return translate(0, shift(draft.extent().height));
    case Operation::rotate:
      return draft.add(warp({.degrees = either_way(extremes.degrees)}));
    case Operation::brightness:
      return enhance(Enhance::brightness);
    case Operation::colour:
      return enhance(Enhance::saturation);
    case Operation::contrast:
      return enhance(Enhance::contrast);
    case Operation::sharpness:
      return enhance(Enhance::sharpness);
    case Operation::posterize: {
      const auto bins_per_bit = static_cast<float>((magnitude.bins - 1.0) / extremes.dropped_bits);
      return draft.add(Posterize{8 - static_cast<int>(std::rint(static_cast<float>(magnitude.bin) / bins_per_bit))});
    }
    case Operation::solarize:
      return draft.add(Solarize{step.v1 ? magnitude.between(255, 0) : 255 * magnitude.between(1, 0)});
    case Operation::autocontrast:
      return draft.add(Autocontrast{});
    case Operation::equalize:
      return draft.add(Equalize{});
    case Operation::invert:
      return draft.add(Solarize{0});
  }
}

Operation any_operation(spec::Random& random) {
  return static_cast<Operation>(random.below(static_cast<std::uint64_t>(Operation::invert)));
}

}  // namespace

void draw(const auto_augment& step, spec::Random& random, Draft& draft) {
  const auto choices = sub_policies(step.policy);
  for (const auto [operation, tenths, magnitude] : choices[random.below(choices.size())]) {
    if (static_cast<int>(random.below(10)) < tenths)
      augment(step, operation, {magnitude, 10}, usual_extremes, random, draft);
  }
}

void draw(const rand_augment& step, spec::Random& random, Draft& draft) {
  for (int i = 0; i < step.num_ops; ++i) {
    augment(step, any_operation(random), {step.magnitude, step.num_magnitude_bins}, usual_extremes, random, draft);
  }
}

void draw(const trivial_augment_wide& step, spec::Random& random, Draft& draft) {
  const Operation operation = any_operation(random);
  const auto bin = static_cast<int>(random.below(step.num_magnitude_bins));
  augment(step, operation, {bin, step.num_magnitude_bins}, wide_extremes, random, draft);
}

}  // namespace ringfeed::image
