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

}  // namespace transforms

using Transform = std::variant<resize, center_crop, random_crop, random_resized_crop, random_horizontal_flip,
                               random_vertical_flip, pil_to_tensor, to_tensor, to_dtype, normalize>;

}  // namespace ringfeed
