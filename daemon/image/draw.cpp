#include "image/draw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ringfeed/error.hpp"

namespace ringfeed::image {
namespace {

Extent extent_of(Size size) { return {size.height, size.width.value_or(size.height)}; }

/// For a stage, of which only the part that later steps keep takes memory.
Extent checked_sides(std::int64_t height, std::int64_t width) {
  return checked_extent(height, width, std::numeric_limits<std::int64_t>::max());
}

Extent resized_extent(Extent from, const resize& step) {
  if (step.size.width) return extent_of(step.size);
  std::int64_t shorter = step.size.height;
  std::int64_t longer = shorter * std::max(from.height, from.width) / std::min(from.height, from.width);
  if (step.max_size && longer > *step.max_size) {
    shorter = *step.max_size * shorter / longer;
    longer = *step.max_size;
  }
  return from.width <= from.height ? checked_sides(longer, shorter) : checked_sides(shorter, longer);
}

/// `low * (high / low)^u` for a uniform u, one binary digit of u at a time. Unlike exp and log, sqrt gives the same
/// bits everywhere.
double log_uniform(double low, double high, spec::Random& random) {
  const std::uint64_t digits = random.bits();
  double value = low;
  double root = high / low;
  for (int i = 0; i < 24; ++i) {
    root = std::sqrt(root);
    value *= (digits >> i & 1) != 0 ? root : 1;
  }
  return value;
}

/// Applies one step. std::rint takes halves to the even side, as Python's round does.
class Drawer {
 public:
  Drawer(spec::Random& random, Geometry& geometry) : random_(random), geometry_(geometry) {}

  void operator()(const resize& step) { scale_to(resized_extent(geometry_.extent(), step), step.interpolation); }

  void operator()(const center_crop& step) {
    const Extent size = extent_of(step.size);
    const Extent from = geometry_.extent();
    const Extent kept{std::min(from.height, size.height), std::min(from.width, size.width)};
    const auto half = [](int spare) { return static_cast<int>(std::rint(spare / 2.0)); };
    geometry_.crop({half(from.height - kept.height), half(from.width - kept.width), kept});
    geometry_.pad(size, (size.height - kept.height) / 2, (size.width - kept.width) / 2, {});
  }

  void operator()(const random_crop& step) {
    const Extent size = extent_of(step.size);
    // Left, top, right and bottom are sides 0 to 3; a shorter list repeats.
    const auto side = [&](std::size_t i) { return step.padding.empty() ? 0 : step.padding[i % step.padding.size()]; };
    const int height = geometry_.extent().height + side(1) + side(3);
    const int width = geometry_.extent().width + side(0) + side(2);
    const int rows_short = std::max(size.height - height, 0);
    const int columns_short = std::max(size.width - width, 0);
    if (!step.pad_if_needed && rows_short + columns_short > 0) {
      throw DataError(
          fmt::format("random_crop: cannot take {} x {} pixels from {} x {}. Resize first, or set "
                      "pad_if_needed",
                      size.height, size.width, height, width));
    }
    Padding padding{step.padding_mode};
    for (std::size_t c = 0; c < channel_count; ++c) {
      padding.fill[c] = static_cast<std::uint8_t>(std::clamp(step.fill[c % step.fill.size()], 0.0, 255.0));
    }
    geometry_.pad(checked_sides(height + 2 * rows_short, width + 2 * columns_short), side(1) + rows_short,
                  side(0) + columns_short, padding);
    geometry_.crop(anywhere(size));
  }

  void operator()(const random_resized_crop& step) {
    geometry_.crop(choose_box(step));
    scale_to(extent_of(step.size), step.interpolation);
  }

  void operator()(const random_horizontal_flip& step) {
    if (random_.uniform() < step.p) geometry_.flip_horizontally();
  }

  void operator()(const random_vertical_flip& step) {
    if (random_.uniform() < step.p) geometry_.flip_vertically();
  }

  void operator()(const pil_to_tensor& /*step*/) { on_tensor_ = true; }
  void operator()(const to_tensor& /*step*/) { on_tensor_ = true; }
  void operator()(const to_dtype& /*step*/) {}
  void operator()(const normalize& /*step*/) {}

 private:
  Box anywhere(Extent size) {
    const Extent within = geometry_.extent();
    const auto top = static_cast<int>(random_.below(within.height - size.height + 1));
    const auto left = static_cast<int>(random_.below(within.width - size.width + 1));
    return {top, left, size};
  }

  Box choose_box(const random_resized_crop& step) {
    const Extent from = geometry_.extent();
    const double height = from.height;
    const double width = from.width;
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = height * width * (step.scale[0] + (step.scale[1] - step.scale[0]) * random_.uniform());
      const double ratio = log_uniform(step.ratio[0], step.ratio[1], random_);
      const double rows = std::rint(std::sqrt(area / ratio));
      const double columns = std::rint(std::sqrt(area * ratio));
      if (rows > 0 && rows <= height && columns > 0 && columns <= width) {
        return anywhere({static_cast<int>(rows), static_cast<int>(columns)});
      }
    }
    const Extent size = checked_sides(width / height < step.ratio[0] ? std::lrint(width / step.ratio[0]) : from.height,
                                      width / height > step.ratio[1] ? std::lrint(height * step.ratio[1]) : from.width);
    return {(from.height - size.height) / 2, (from.width - size.width) / 2, size};
  }

  /// A stage filters across, then down. Where the other order is needed, it takes two.
  void scale_to(Extent to, Interpolation interpolation) {
    const Extent from = geometry_.extent();
    // Bicubic overshoots and is clamped after each pass, so order matters. Pillow goes down first where that is less
    // work; torch never does.
    const bool as_pillow =
        interpolation == Interpolation::bicubic && !on_tensor_ && from.height - to.height > 2 * (from.width - to.width);
    const bool too_large = std::int64_t{from.height} * to.width > spec::max_image_pixels;
    if (from.height > to.height && (as_pillow || too_large)) geometry_.resize({to.height, from.width}, interpolation);
    geometry_.resize(to, interpolation);
  }

  spec::Random& random_;
  Geometry& geometry_;
  bool on_tensor_ = false;
};

}  // namespace

void draw(std::span<const Transform> steps, spec::Random& random, Geometry& geometry) {
  Drawer drawer(random, geometry);
  for (const Transform& step : steps) std::visit(drawer, step);
}

std::optional<Extent> fixed_extent_of(std::span<const Transform> steps) {
  std::optional<Extent> extent;
  const auto follow = [&]<class Step>(const Step& step) {
    if constexpr (std::is_same_v<Step, resize>) {
      if (extent || step.size.width) extent = resized_extent(extent.value_or(Extent{}), step);
    } else if constexpr (requires { step.size; }) {
      extent = extent_of(step.size);
    }
  };
  for (const Transform& step : steps) std::visit(follow, step);
  if (extent) checked_extent(extent->height, extent->width);
  return extent;
}

}  // namespace ringfeed::image
