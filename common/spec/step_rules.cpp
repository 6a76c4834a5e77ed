#include "spec/step_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/core/type_name.hpp>
#include <cmath>
#include <numeric>

#include "ringfeed/error.hpp"
#include "spec/transform_rules.hpp"
#include "spec/tree.hpp"

namespace ringfeed::spec {
namespace {

/// Beyond any use, and small enough that products of arguments stay finite as floats.
constexpr double largest_argument = 1e9;
constexpr int max_kernel_size = 4095;
constexpr int max_augment_ops = 1000;

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool all_within(const std::vector<double>& values, double low = -largest_argument, double high = largest_argument) {
  return std::ranges::all_of(values, [&](double value) { return value >= low && value <= high; });
}

bool per_channel(const std::vector<double>& values) {
  return (values.size() == 1 || values.size() == 3) && all_finite(values);
}

bool is_range(const std::vector<double>& ends) { return ends.size() == 2 && all_finite(ends) && ends[0] <= ends[1]; }

bool is_spread(const std::vector<double>& values) { return values.size() == 1 && all_within(values, 0); }

bool is_spread_or_range(const std::vector<double>& values) {
  return is_spread(values) || (is_range(values) && all_within(values));
}

class ArgumentChecker : StepErrors {
 public:
  using StepErrors::StepErrors;

  /// Members that several steps have mean the same in all.
  template <class Step>
  void operator()(const Step& step) const {
    if constexpr (requires { step.size; }) check_size(step.size);
    if constexpr (requires { step.p + 0; }) require(step.p >= 0 && step.p <= 1, "p must be between 0 and 1");
    if constexpr (requires { step.padding; }) check_padding(step.padding);
    if constexpr (requires { step.fill; }) {
      const bool optional = !requires { step.padding; };
      require(per_channel(step.fill) || (optional && step.fill.empty()), "fill takes 1 or 3 finite numbers");
    }
    if constexpr (requires { step.ratio; }) {
      require(is_range(step.scale) && step.scale[0] >= 0, "scale must be (min, max), with 0 <= min <= max");
      require(is_range(step.ratio) && step.ratio[0] > 0, "ratio must be (min, max), with 0 < min <= max");
    }
    if constexpr (requires { step.degrees; }) {
      require(is_spread_or_range(step.degrees), "degrees must be one number that is not negative, or (min, max)");
      require(step.center.empty() || (step.center.size() == 2 && all_within(step.center)), "center must be (x, y)");
    }
    if constexpr (requires { step.num_magnitude_bins; }) {
      require(step.num_magnitude_bins >= 2, "num_magnitude_bins must be at least 2");
    }
    if constexpr (requires { check(step); }) check(step);
  }

  void check(const resize& step) const {
    if (!step.max_size) return;
    require(!step.size.width, "max_size applies only when size is one number");
    require(*step.max_size > step.size.height, "max_size must be greater than size");
  }

  void check(const pad& step) const { require(!step.padding.empty(), padding_rule); }

  void check(const to_dtype& step) const {
    constexpr DType known[] = {DType::uint8, DType::float16, DType::bfloat16, DType::float32, DType::float64};
    support(std::ranges::count(known, step.dtype) > 0, "dtype must be uint8, float16, bfloat16, float32 or float64");
  }

  void check(const normalize& step) const {
    require(per_channel(step.mean) && per_channel(step.std), "mean and std take 1 or 3 finite numbers each");
    require(std::ranges::none_of(step.std, [](double std) { return static_cast<float>(std) == 0; }),
            "std must not be zero");
  }

  void check(const color_jitter& step) const {
    for (const auto& [name, factor] :
         {std::pair{"brightness", &step.brightness}, {"contrast", &step.contrast}, {"saturation", &step.saturation}}) {
      require(factor->empty() || (is_spread_or_range(*factor) && all_within(*factor, 0)),
              fmt::format("{} must be one number or (min, max), and not negative", name));
    }
    require(step.hue.empty() || (is_spread_or_range(step.hue) && all_within(step.hue, -0.5, 0.5)),
            "hue must be one number from 0 to 0.5, or (min, max) within -0.5 and 0.5");
  }

  void check(const grayscale& step) const {
    require(step.num_output_channels == 1 || step.num_output_channels == 3, "num_output_channels must be 1 or 3");
  }

  void check(const random_posterize& step) const {
    require(step.bits >= 0 && step.bits <= 8, "bits must be from 0 to 8");
  }

  void check(const random_solarize& step) const { require(!std::isnan(step.threshold), "threshold must be a number"); }

  void check(const random_adjust_sharpness& step) const {
    require(all_within({step.sharpness_factor}, 0), "sharpness_factor must be a number that is not negative");
  }

  void check(const gaussian_blur& step) const {
    const auto& sides = step.kernel_size;
    require((sides.size() == 1 || sides.size() == 2) && std::ranges::all_of(sides, [](int n) { return n % 2 == 1; }),
            "kernel_size takes 1 or 2 odd, positive numbers");
    support(std::ranges::max(sides) <= max_kernel_size, fmt::format("kernel_size is above {}", max_kernel_size));
    require(is_spread_or_range(step.sigma) && step.sigma[0] > 0, "sigma must be one number or (min, max), and above 0");
  }

  void check(const random_affine& step) const {
    require(step.translate.empty() || (step.translate.size() == 2 && all_within(step.translate, 0, 1)),
            "translate must be two numbers between 0 and 1");
    require(step.scale.empty() || (is_range(step.scale) && all_within(step.scale, 1 / largest_argument)),
            "scale must be (min, max), with 0 < min <= max");
    const auto& shear = step.shear;
    require(
        shear.empty() || is_spread_or_range(shear) ||
            (shear.size() == 4 && is_spread_or_range({shear[0], shear[1]}) && is_spread_or_range({shear[2], shear[3]})),
        "shear must be one number that is not negative, (min, max), or (min x, max x, min y, max y)");
  }

  void check(const random_erasing& step) const {
    require(step.scale[1] <= 1, "scale must be between 0 and 1");
    support(all_finite(step.value), "value is not finite");
    require(per_channel(step.value), "value takes 1 or 3 numbers");
  }

  void check(const rand_augment& step) const {
    require(step.num_ops >= 0, "num_ops must not be negative");
    support(step.num_ops <= max_augment_ops, fmt::format("num_ops is above {}", max_augment_ops));
    require(step.magnitude >= 0 && step.magnitude < step.num_magnitude_bins,
            "magnitude must be at least 0, and less than num_magnitude_bins");
  }

  void check(const random_choice& step) const {
    require(!step.transforms.empty(), "transforms must not be empty");
    if (step.p.empty()) return;
    require(step.p.size() == step.transforms.size(),
            fmt::format("p has {} weights for {} transforms", step.p.size(), step.transforms.size()));
    const double total = std::accumulate(step.p.begin(), step.p.end(), 0.0);
    require(std::ranges::min(step.p) >= 0 && std::isnormal(total), "p must be finite, not negative, and not all 0");
  }

  void check(const views& step) const {
    require(!step.transforms.empty(), "transforms must not be empty");
    support(step.transforms.size() <= max_views, fmt::format("there are more than {} views", max_views));
  }

 private:
  static constexpr std::string_view padding_rule = "padding takes 1, 2 or 4 numbers";

  void check_size(Size size) const {
    const int width = size.width.value_or(size.height);
    const auto [shorter, longer] = std::minmax<std::int64_t>({size.height, width});
    require(shorter > 0, fmt::format("size must be positive, not {}", shorter));
    require(longer <= max_image_side && shorter * longer <= max_image_pixels,
            fmt::format("a size of {} x {} is absurdly large", size.height, width));
  }

  void check_padding(const std::vector<int>& padding) const {
    require(padding.size() <= 2 || padding.size() == 4, padding_rule);
    for (const int side : padding) {
      support(side >= 0, "negative padding is not supported");
      require(side <= max_image_side, "padding is absurdly large");
    }
  }
};

}  // namespace

void StepErrors::require(bool holds, std::string_view why) const {
  if (!holds) throw ArgumentError(message(why));
}

void StepErrors::support(bool holds, std::string_view why) const {
  if (!holds) throw UnsupportedError(message(why));
}

std::string StepErrors::message(std::string_view why) const {
  const auto type = std::visit([]<class Step>(const Step&) { return boost::core::type_name<Step>(); }, *step_);
  return fmt::format("{}: {}.", snake_case(type), why);
}

void check_arguments(const Transform& step) { std::visit(ArgumentChecker(step), step); }

}  // namespace ringfeed::spec
