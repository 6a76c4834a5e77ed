#pragma once

#include <array>
#include <span>

#include "ringfeed/transforms.hpp"

namespace ringfeed::image {

/// What automatic augmentation chooses from. RandAugment and TrivialAugment leave out the last.
enum class Operation {
  identity,
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  rotate,
  brightness,
  colour,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize,
  invert
};

struct PolicyStep {
  Operation operation;
  int tenths;         ///< Its chance.
  int magnitude = 0;  ///< From 0 to 9.
};

using SubPolicy = std::array<PolicyStep, 2>;

/// The 25 that AutoAugment learnt for a dataset.
std::span<const SubPolicy> sub_policies(AutoAugmentPolicy policy);

}  // namespace ringfeed::image
