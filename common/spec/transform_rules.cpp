#include "spec/transform_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "spec/step_rules.hpp"

namespace ringfeed::spec {
namespace {

constexpr int max_step_depth = 12;

/// What a sample's elements are after the steps so far.
enum class Values { bytes, floats_to_255, floats_to_1, normalized };

/// What is known of every image after the steps so far.
struct Known {
  int channels;
  Values values = Values::bytes;
  bool on_tensor = false;
  bool halved = false;  ///< The values have been 16-bit floats.
  bool erased = false;  ///< Some floats are none of the 256 levels.
  bool ended = false;
  bool in_branch = false;
  bool in_view = false;
  Size least = 1;  ///< No image is smaller.
};

template <class Step, class... Steps>
concept OneOf = (std::same_as<Step, Steps> || ...);

template <class Step>
concept Converts = OneOf<Step, pil_to_tensor, to_tensor, to_dtype, normalize, channels_last, views>;

template <class Step>
concept Recolours = OneOf<Step, color_jitter, grayscale, random_grayscale, random_invert, random_posterize,
                          random_solarize, random_autocontrast, random_equalize, random_adjust_sharpness, gaussian_blur,
                          auto_augment, rand_augment, trivial_augment_wide>;

template <class Step>
concept Warps = OneOf<Step, random_rotation, random_affine, auto_augment, rand_augment, trivial_augment_wide>;

int width_of(Size size) { return size.width.value_or(size.height); }

/// Checks one step in its place. The daemon works on bytes first and converts them last, so a step passes only where
/// that order gives torchvision's result.
class Checker : StepErrors {
 public:
  static void check_all(std::span<const Transform> steps, Known& known, int depth) {
    for (const Transform& step : steps) {
      check_arguments(step);
      std::visit(Checker(step, known, depth), step);
    }
  }

  template <class Step>
  void operator()(const Step& step) {
    support(!known_.ended, "no step may follow views or channels_last");
    if constexpr (requires { step.transforms; }) {
      support(depth_ < max_step_depth, fmt::format("steps are nested more than {} deep", max_step_depth));
    } else if constexpr (!Converts<Step> && !OneOf<Step, random_erasing>) {
      support(!known_.erased, "it comes after random_erasing on floats. Erase last");
    }
    if constexpr (Converts<Step>) support(!known_.in_branch, "it is within random_apply or random_choice");
    if constexpr (Recolours<Step>) support(on_bytes(), on_floats);
    if constexpr (requires { step.fill; }) check_channels(step.fill, "fill");
    if constexpr (Warps<Step>) {
      support(on_bytes() || (step.interpolation == Interpolation::nearest && !known_.halved), on_floats);
      support(!known_.on_tensor || step.interpolation != Interpolation::bicubic, "bicubic is for Pillow's images");
      if (step.fill.empty()) check_fill(0);
      for (const double fill : step.fill) check_fill(fill, !known_.on_tensor);
    }
    if constexpr (requires { check(step); }) check(step);
  }

  void check(const resize& step) {
    check_filter(step.interpolation);
    known_.least = step.max_size ? 1 : step.size;
  }

  void check(const center_crop& step) {
    if (!fits(step.size)) check_fill(0);
    known_.least = step.size;
  }

  void check(const random_crop& step) {
    check_padding(step, step.pad_if_needed && !fits(step.size));
    known_.least = step.size;
  }

  void check(const pad& step) const { check_padding(step, false); }

  void check(const random_resized_crop& step) {
    check_filter(step.interpolation);
    known_.least = step.size;
  }

  void check(const random_rotation& step) {
    if (step.expand) known_.least = 1;
  }

  void check(const grayscale& step) {
    support(!known_.in_branch || step.num_output_channels == known_.channels,
            "it would change the number of channels of only some images");
    known_.channels = step.num_output_channels;
  }

  void check(const random_erasing& step) {
    check_channels(step.value, "value");
    known_.erased = !on_bytes();
    if (!on_bytes()) return;
    support(!step.random, "noise needs floats. Erase after converting to floats");
    for (const double value : step.value) check_fill(value);
  }

  void check(const pil_to_tensor& /*step*/) { known_.on_tensor = true; }

  void check(const to_tensor& /*step*/) {
    require(on_bytes(), "an earlier step has already made floats");
    known_.values = Values::floats_to_1;
    known_.on_tensor = true;
  }

  void check(const to_dtype& step) {
    const Values floats = step.scale ? Values::floats_to_1 : Values::floats_to_255;
    known_.halved = known_.halved || size_of(step.dtype) == 2;
    if (step.dtype == DType::uint8) {
      support(on_bytes() || (known_.values == floats && !known_.halved && !known_.erased),
              "going back to uint8 is supported only where it undoes the conversion to floats");
      known_.values = Values::bytes;
    } else if (on_bytes()) {
      known_.values = floats;
    }
  }

  void check(const normalize& step) {
    require(!on_bytes(), "it needs floats. Put to_tensor or to_dtype before it");
    check_channels(step.mean, "mean");
    check_channels(step.std, "std");
    known_.values = Values::normalized;
  }

  void check(const channels_last& /*step*/) { known_.ended = true; }
  void check(const compose& step) { check_all(step.transforms, known_, depth_ + 1); }
  void check(const random_apply& step) { join(branch(step.transforms)); }

  void check(const random_choice& step) {
    std::vector<Known> branches;
    branches.reserve(step.transforms.size());
    for (const Transform& choice : step.transforms) branches.push_back(branch({&choice, 1}));
    known_.least = max_image_side;
    for (const Known& one : branches) join(one);
  }

  void check(const views& step) {
    support(!known_.in_view, "it is within a view");
    for (const Transform& view : step.transforms) {
      Known own = known_;
      own.in_view = true;
      check_all({&view, 1}, own, depth_ + 1);
    }
    known_.ended = true;
  }

 private:
  static constexpr std::string_view on_floats = "it gets floats, and the daemon does this to bytes. Convert after it";

  Checker(const Transform& step, Known& known, int depth) : StepErrors(step), known_(known), depth_(depth) {}

  bool on_bytes() const { return known_.values == Values::bytes; }
  bool fits(Size size) const { return size.height <= known_.least.height && width_of(size) <= width_of(known_.least); }

  Known branch(std::span<const Transform> steps) const {
    Known known = known_;
    known.in_branch = true;
    check_all(steps, known, depth_ + 1);
    return known;
  }

  void join(const Known& other) {
    known_.erased = known_.erased || other.erased;
    known_.least = {std::min(known_.least.height, other.least.height),
                    std::min(width_of(known_.least), width_of(other.least))};
  }

  void check_filter(Interpolation interpolation) const {
    support(interpolation != Interpolation::bicubic || on_bytes(),
            "bicubic on floats overshoots the range of a byte. Resize before converting to floats");
    support(!known_.halved, "it gets 16-bit floats. Resize before converting to them");
  }

  void check_channels(const std::vector<double>& values, std::string_view argument) const {
    support(std::ssize(values) <= known_.channels,
            fmt::format("{} has {} numbers, and the images have one channel", argument, values.size()));
  }

  void check_padding(const auto& step, bool if_needed) const {
    const bool pads = if_needed || std::ranges::any_of(step.padding, [](int side) { return side > 0; });
    if (!pads || step.padding_mode != PaddingMode::constant) return;
    for (const double fill : step.fill) check_fill(fill);
  }

  /// With `cut_off`, a fill for bytes may have a fraction, which is dropped.
  void check_fill(double fill, bool cut_off = true) const {
    support(known_.values != Values::normalized,
            "it may pad the image, and padding after normalize is not supported. Move it before normalize");
    const double level = known_.values == Values::floats_to_1 ? fill * 255 : fill;
    support(level >= 0 && level <= 255 && ((on_bytes() && cut_off) || level == std::floor(level)),
            fmt::format("fill {} is not one of the image's 256 levels at this step", fill));
  }

  Known& known_;
  int depth_;
};

}  // namespace

void validate(std::span<const Transform> steps, int channels) {
  Known known{channels};
  Checker::check_all(steps, known, 0);
}

}  // namespace ringfeed::spec
