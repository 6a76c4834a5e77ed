#pragma once

// What can be done to a whole image of bytes, with every choice made. Each follows Pillow or torchvision's kernels for
// tensors, and gives the same bytes on every CPU.

#include <array>
#include <optional>
#include <variant>

#include "image/canvas.hpp"
#include "image/geometry.hpp"

namespace ringfeed::image {

enum class Backend { pillow, tensor };

/// Moves the image away from a duller version of itself: a factor of 0 gives that version, and 1 changes nothing.
struct Enhance {
  enum Quality { brightness, contrast, saturation, sharpness } quality;
  double factor;
};

struct ShiftHue {
  double turns;
};

struct Greyscale {
  int channels;
};

/// Inverts the levels from `threshold` up.
struct Solarize {
  double threshold;
};

struct Posterize {
  int bits;
};

struct Autocontrast {};
struct Equalize {};

struct Blur {
  Extent kernel;
  double sigma;
};

struct Paint {
  Box box;
  Colour colour;
};

/// Takes a place in the result to its place in the input, as x, y and 1 times each row. Pixel centres lie at halves.
using Affine = std::array<std::array<double, 3>, 2>;

struct Warp {
  Affine map;
  Extent extent;
  Interpolation interpolation;
  std::optional<Colour> fill;  ///< Without one it is black, and a tensor's edges fade differently.
};

using Effect =
    std::variant<Enhance, ShiftHue, Greyscale, Solarize, Posterize, Autocontrast, Equalize, Blur, Paint, Warp>;

void apply(const Enhance& effect, Backend backend, Canvas& canvas);
void apply(const ShiftHue& effect, Backend backend, Canvas& canvas);
void apply(const Greyscale& effect, Backend backend, Canvas& canvas);
void apply(const Solarize& effect, Backend backend, Canvas& canvas);
void apply(const Posterize& effect, Backend backend, Canvas& canvas);
void apply(const Autocontrast& effect, Backend backend, Canvas& canvas);
void apply(const Equalize& effect, Backend backend, Canvas& canvas);
void apply(const Blur& effect, Backend backend, Canvas& canvas);
void apply(const Paint& effect, Backend backend, Canvas& canvas);
void apply(const Warp& effect, Backend backend, Canvas& canvas);

}  // namespace ringfeed::image
