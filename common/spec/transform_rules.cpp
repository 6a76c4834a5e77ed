#include "spec/transform_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "ringfeed/error.hpp"

namespace ringfeed::spec {
namespace {

/// What a sample's elements are after the steps so far.
enum class Values { bytes, floats_to_255, floats_to_1, normalized };

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool per_channel(const std::vector<double>& values) {
  return (values.size() == 1 || values.size() == 3) && all_finite(values);
}

bool is_range(const std::vector<double>& ends) { return ends.size() == 2 && all_finite(ends) && ends[0] <= ends[1]; }

/// Checks steps one after another. The daemon moves and filters bytes first and converts them last, so a step
/// passes only where that order gives torchvision's result.
class Checker {
 public:
  explicit Checker(int channels) : channels_(channels) {}

  void operator()(const resize& step) {
    name_ = "resize";
    check(step.size);
    check(step.interpolation);
    least_ = step.size;
    if (!step.max_size) return;
    require(!step.size.width, "max_size applies only when size is one number");
    require(*step.max_size > step.size.height, "max_size must be greater than size");
    least_ = 1;
  }

  void operator()(const center_crop& step) {
    name_ = "center_crop";
    check(step.size);
    if (!fits(step.size)) check_fill(0);
    least_ = step.size;
  }

  void operator()(const random_crop& step) {
    name_ = "random_crop";
    check(step.size);
    require(step.padding.size() <= 2 || step.padding.size() == 4, "padding takes 1, 2 or 4 numbers");
    require(per_channel(step.fill), "fill takes 1 or 3 finite numbers");
    check_channels(step.fill, "fill");
    bool pads = step.pad_if_needed && !fits(step.size);
    for (const int side : step.padding) {
      support(side >= 0, "negative padding is not supported");
      require(side <= max_image_side, "padding is absurdly large");
      pads = pads || side > 0;
    }
    if (pads && step.padding_mode == PaddingMode::constant) {
      for (const double fill : step.fill) check_fill(fill);
    }
    least_ = step.size;
  }

  void operator()(const random_resized_crop& step) {
    name_ = "random_resized_crop";
    check(step.size);
    check(step.interpolation);
    require(is_range(step.scale) && step.scale[0] >= 0, "scale must be (min, max), with 0 <= min <= max");
    require(is_range(step.ratio) && step.ratio[0] > 0, "ratio must be (min, max), with 0 < min <= max");
    least_ = step.size;
  }

  void operator()(const random_horizontal_flip& step) { check_flip("random_horizontal_flip", step.p); }
  void operator()(const random_vertical_flip& step) { check_flip("random_vertical_flip", step.p); }
  void operator()(const pil_to_tensor& /*step*/) {}

  void operator()(const to_tensor& /*step*/) {
    name_ = "to_tensor";
    require(values_ == Values::bytes, "an earlier step has already made floats");
    values_ = Values::floats_to_1;
  }

  void operator()(const to_dtype& step) {
    name_ = "to_dtype";
    support(step.dtype == DType::uint8 || step.dtype == DType::float32 || step.dtype == DType::float64,
            "dtype must be uint8, float32 or float64");
    const Values floats = step.scale ? Values::floats_to_1 : Values::floats_to_255;
    if (step.dtype == DType::uint8) {
      support(values_ == Values::bytes || values_ == floats,
              "going back to uint8 is supported only where it undoes the conversion to floats");
      values_ = Values::bytes;
    } else if (values_ == Values::bytes) {
      values_ = floats;
    }
  }

  void operator()(const normalize& step) {
    name_ = "normalize";
    require(values_ != Values::bytes, "it needs floats. Put to_tensor or to_dtype before it");
    require(per_channel(step.mean) && per_channel(step.std), "mean and std take 1 or 3 finite numbers each");
    check_channels(step.mean, "mean");
    check_channels(step.std, "std");
    require(std::ranges::none_of(step.std, [](double std) { return static_cast<float>(std) == 0; }),
            "std must not be zero");
    values_ = Values::normalized;
  }

 private:
  void require(bool holds, std::string_view why) const {
    if (!holds) throw ArgumentError(fmt::format("{}: {}.", name_, why));
  }

  void support(bool holds, std::string_view why) const {
    if (!holds) throw UnsupportedError(fmt::format("{}: {}.", name_, why));
  }

  static int width_of(Size size) { return size.width.value_or(size.height); }

  bool fits(Size size) const { return size.height <= least_.height && width_of(size) <= width_of(least_); }

  void check(Size size) const {
    const auto [shorter, longer] = std::minmax<std::int64_t>({size.height, width_of(size)});
    require(shorter > 0, fmt::format("size must be positive, not {}", shorter));
    require(longer <= max_image_side && shorter * longer <= max_image_pixels,
            fmt::format("a size of {} x {} is absurdly large", size.height, width_of(size)));
  }

  void check(Interpolation interpolation) const {
    support(interpolation != Interpolation::bicubic || values_ == Values::bytes,
            "bicubic on floats overshoots the range of a byte. Resize before converting to floats");
  }

  void check_channels(const std::vector<double>& values, std::string_view argument) const {
    support(std::ssize(values) <= channels_,
            fmt::format("{} has {} numbers, and the images have one channel", argument, values.size()));
  }

  void check_fill(double fill) const {
    support(values_ != Values::normalized,
            "it may pad the image, and padding after normalize is not supported. Move it before normalize");
    const double level = values_ == Values::floats_to_1 ? fill * 255 : fill;
    support(level >= 0 && level <= 255 && (values_ == Values::bytes || level == std::floor(level)),
            fmt::format("fill {} is not one of the image's 256 levels at this step", fill));
  }

  void check_flip(std::string_view name, double p) {
    name_ = name;
    require(p >= 0 && p <= 1, "p must be between 0 and 1");
  }

  int channels_;
  std::string_view name_;
  Values values_ = Values::bytes;
  Size least_ = 1;  ///< No image is smaller than this after the steps so far.
};

}  // namespace

void validate(std::span<const Transform> steps, int channels) {
  Checker checker(channels);
  for (const Transform& step : steps) std::visit(checker, step);
}

}  // namespace ringfeed::spec
