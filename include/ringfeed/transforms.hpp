#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "ringfeed/dtype.hpp"

namespace ringfeed {

/// Height and width. One number means what it does in torchvision: the shorter side for `resize`, else a square.
struct Size {
  constexpr Size() = default;
  constexpr Size(int side) : height(side) {}
  constexpr Size(int height, int width) : height(height), width(width) {}

  int height = 0;
  std::optional<int> width;
};

/// Pillow's filters of the same names.
enum class Interpolation { nearest, bilinear, bicubic };

enum class PaddingMode { constant, edge, reflect, symmetric };

enum class AutoAugmentPolicy { imagenet, cifar10, svhn };

/// torchvision's transforms, with its arguments and defaults. They are spelt as in the config file.
inline namespace transforms {

struct resize {
  Size size;
  Interpolation interpolation = Interpolation::bilinear;
  std::optional<int> max_size;
};

struct center_crop {
  Size size;
};

struct random_crop {
  Size size;
  std::vector<int> padding;  ///< Empty, {all sides}, {left and right, top and bottom} or {left, top, right, bottom}.
  bool pad_if_needed = false;
  std::vector<double> fill{0};  ///< One value, or one per channel.
  PaddingMode padding_mode = PaddingMode::constant;
};

struct random_resized_crop {
  Size size;
  std::vector<double> scale{0.08, 1.0};
  std::vector<double> ratio{3.0 / 4.0, 4.0 / 3.0};
  Interpolation interpolation = Interpolation::bilinear;
};

struct random_horizontal_flip {
  double p = 0.5;
};

struct random_vertical_flip {
  double p = 0.5;
};

/// Later steps follow torchvision's tensor backend, not Pillow. Without it too, images arrive as uint8, channels first.
struct pil_to_tensor {};

/// float32 from 0 to 1.
struct to_tensor {};

struct to_dtype {
  DType dtype = DType::float32;
  bool scale = false;
};

struct normalize {
  std::vector<double> mean;  ///< One value, or one per channel.
  std::vector<double> std;
};

struct pad {
  std::vector<int> padding;  ///< As for `random_crop`.
  std::vector<double> fill{0};
  PaddingMode padding_mode = PaddingMode::constant;
};

/// Each is empty, {the most that it may change} or {min, max}.
struct color_jitter {
  std::vector<double> brightness;
  std::vector<double> contrast;
  std::vector<double> saturation;
  std::vector<double> hue;
};

struct grayscale {
  int num_output_channels = 1;
};

struct random_grayscale {
  double p = 0.1;
};

struct random_invert {
  double p = 0.5;
};

struct random_posterize {
  int bits = 8;
  double p = 0.5;
};

struct random_solarize {
  double threshold = 128;
  double p = 0.5;
};

struct random_autocontrast {
  double p = 0.5;
};

struct random_equalize {
  double p = 0.5;
};

struct random_adjust_sharpness {
  double sharpness_factor = 1;
  double p = 0.5;
};

struct gaussian_blur {
  std::vector<int> kernel_size;         ///< {both sides} or {width, height}.
  std::vector<double> sigma{0.1, 2.0};  ///< {value} or {min, max}.
};

struct random_rotation {
  std::vector<double> degrees;  ///< {the most either way} or {min, max}.
  Interpolation interpolation = Interpolation::nearest;
  bool expand = false;
  std::vector<double> center;   ///< Empty or {x, y}.
  std::vector<double> fill{0};  ///< Empty is torchvision's None.
};

struct random_affine {
  std::vector<double> degrees;
  std::vector<double> translate;  ///< Empty or {share of the width, share of the height}.
  std::vector<double> scale;      ///< Empty or {min, max}.
  std::vector<double> shear;      ///< Empty, as `degrees` along x, or {min x, max x, min y, max y}.
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill{0};
  std::vector<double> center;
};

struct random_erasing {
  double p = 0.5;
  std::vector<double> scale{0.02, 0.33};
  std::vector<double> ratio{0.3, 3.3};
  std::vector<double> value{0};
  bool random = false;  ///< Normal noise in place of `value`, as torchvision's `value="random"`.
};

struct auto_augment {
  AutoAugmentPolicy policy = AutoAugmentPolicy::imagenet;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill;
  bool v1 = false;  ///< Follows torchvision's v1, whose thresholds for solarizing may lie a level from v2's.
};

struct rand_augment {
  int num_ops = 2;
  int magnitude = 9;
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill;
  bool v1 = false;
};

struct trivial_augment_wide {
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::vector<double> fill;
  bool v1 = false;
};

/// A last step: each pixel's channels lie side by side in memory. The shape stays (C, H, W).
struct channels_last {};

struct compose;
struct random_apply;
struct random_choice;
struct views;

}  // namespace transforms

using Transform =
    std::variant<resize, center_crop, random_crop, random_resized_crop, random_horizontal_flip, random_vertical_flip,
                 pil_to_tensor, to_tensor, to_dtype, normalize, pad, color_jitter, grayscale, random_grayscale,
                 random_invert, random_posterize, random_solarize, random_autocontrast, random_equalize,
                 random_adjust_sharpness, gaussian_blur, random_rotation, random_affine, random_erasing, auto_augment,
                 rand_augment, trivial_augment_wide, channels_last, compose, random_apply, random_choice, views>;

inline namespace transforms {

struct compose {
  std::vector<Transform> transforms;
};

struct random_apply {
  std::vector<Transform> transforms;
  double p = 0.5;
};

struct random_choice {
  std::vector<Transform> transforms;
  std::vector<double> p;  ///< Empty, or a weight for each.
};

/// A last step that makes one field for each of `transforms`, from one decode. Use `compose` for a view of many steps.
struct views {
  std::vector<Transform> transforms;
};

}  // namespace transforms

}  // namespace ringfeed
