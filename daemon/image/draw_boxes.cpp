// The steps that choose boxes and sizes.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "image/arithmetic.hpp"
#include "image/draw.hpp"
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

/// Left, top, right and bottom are sides 0 to 3; a shorter list repeats.
int side_of(const std::vector<int>& padding, std::size_t side) {
  return padding.empty() ? 0 : padding[side % padding.size()];
}

Extent padded_extent(Extent from, const std::vector<int>& padding) {
  return {from.height + side_of(padding, 1) + side_of(padding, 3),
          from.width + side_of(padding, 0) + side_of(padding, 2)};
}

Box anywhere(Extent size, Extent within, spec::Random& random) {
  const auto top = static_cast<int>(random.below(within.height - size.height + 1));
  const auto left = static_cast<int>(random.below(within.width - size.width + 1));
  return {top, left, size};
}

constexpr int box_attempts = 10;

/// Two sides with the step's share of the area, of which the first is `ratio` times the second.
/// std::rint takes halves to the even side, as Python's round does.
std::pair<double, double> draw_sides(const auto& step, Extent from, spec::Random& random) {
  const double area = static_cast<double>(from.height) * from.width * uniform(step.scale[0], step.scale[1], random);
  const double ratio = log_uniform(step.ratio[0], step.ratio[1], random);
  return {std::rint(std::sqrt(area * ratio)), std::rint(std::sqrt(area / ratio))};
}

Box choose_box(const random_resized_crop& step, Extent from, spec::Random& random) {
  const double height = from.height;
  const double width = from.width;
  for (int attempt = 0; attempt < box_attempts; ++attempt) {
    const auto [columns, rows] = draw_sides(step, from, random);
    if (rows > 0 && rows <= height && columns > 0 && columns <= width) {
      return anywhere({static_cast<int>(rows), static_cast<int>(columns)}, from, random);
    }
  }
  const Extent size = checked_sides(width / height < step.ratio[0] ? std::lrint(width / step.ratio[0]) : from.height,
                                    width / height > step.ratio[1] ? std::lrint(height * step.ratio[1]) : from.width);
  return {(from.height - size.height) / 2, (from.width - size.width) / 2, size};
}

/// A stage filters across, then down. Where the other order is needed, it takes two.
void scale_to(Extent to, Interpolation interpolation, Draft& draft) {
  const Extent from = draft.extent();
  // Bicubic overshoots and is clamped after each pass, so order matters. Pillow goes down first where that is less
  // work; torch never does.
  const bool as_pillow = interpolation == Interpolation::bicubic && draft.backend == Backend::pillow &&
                         from.height - to.height > 2 * (from.width - to.width);
  const bool too_large = std::int64_t{from.height} * to.width > spec::max_image_pixels;
  Geometry& geometry = draft.geometry();
  if (from.height > to.height && (as_pillow || too_large)) geometry.resize({to.height, from.width}, interpolation);
  geometry.resize(to, interpolation);
}

template <class Step>
std::optional<Extent> extent_after(const Step& step, std::optional<Extent> from) {
  if constexpr (std::is_same_v<Step, resize>) {
    if (from || step.size.width) return resized_extent(from.value_or(Extent{}), step);
  } else if constexpr (requires { step.size; }) {
    return extent_of(step.size);
  } else if constexpr (std::is_same_v<Step, pad>) {
    const Extent padded = padded_extent(from.value_or(Extent{}), step.padding);
    if (from) return checked_sides(padded.height, padded.width);
  } else if constexpr (std::is_same_v<Step, random_rotation>) {
    if (step.expand) return std::nullopt;
  } else if constexpr (std::is_same_v<Step, compose>) {
    return fixed_extent_of(step.transforms, from);
  } else if constexpr (std::is_same_v<Step, random_apply>) {
    if (fixed_extent_of(step.transforms, from) != from) return std::nullopt;
  } else if constexpr (std::is_same_v<Step, random_choice>) {
    const auto first = fixed_extent_of(std::span(step.transforms).first(1), from);
    const auto agrees = [&](const Transform& other) { return fixed_extent_of({&other, 1}, from) == first; };
    return std::all_of(step.transforms.begin() + 1, step.transforms.end(), agrees) ? first : std::nullopt;
  }
  return from;
}

}  // namespace

void draw(const resize& step, spec::Random& /*random*/, Draft& draft) {
  scale_to(resized_extent(draft.extent(), step), step.interpolation, draft);
}

void draw(const center_crop& step, spec::Random& /*random*/, Draft& draft) {
  const Extent size = extent_of(step.size);
  const Extent from = draft.extent();
  const Extent kept{std::min(from.height, size.height), std::min(from.width, size.width)};
  const auto half = [](int spare) { return static_cast<int>(std::rint(spare / 2.0)); };
  draft.geometry().crop({half(from.height - kept.height), half(from.width - kept.width), kept});
  draft.geometry().pad(size, (size.height - kept.height) / 2, (size.width - kept.width) / 2, {});
}

void draw(const random_crop& step, spec::Random& random, Draft& draft) {
  const Extent size = extent_of(step.size);
  const auto [height, width] = padded_extent(draft.extent(), step.padding);
  const int rows_short = std::max(size.height - height, 0);
  const int columns_short = std::max(size.width - width, 0);
  if (!step.pad_if_needed && rows_short + columns_short > 0) {
    throw DataError(
        fmt::format("random_crop: cannot take {} x {} pixels from {} x {}. Resize first, or set "
                    "pad_if_needed",
                    size.height, size.width, height, width));
  }
  Geometry& geometry = draft.geometry();
  geometry.pad(checked_sides(height + 2 * rows_short, width + 2 * columns_short), side_of(step.padding, 1) + rows_short,
               side_of(step.padding, 0) + columns_short, {step.padding_mode, draft.colour_of(step.fill)});
  geometry.crop(anywhere(size, geometry.extent(), random));
}

void draw(const random_resized_crop& step, spec::Random& random, Draft& draft) {
  const Box box = choose_box(step, draft.extent(), random);
  draft.geometry().crop(box);
  scale_to(extent_of(step.size), step.interpolation, draft);
}

void draw(const pad& step, spec::Random& /*random*/, Draft& draft) {
  const Extent to = *extent_after(step, draft.extent());
  draft.geometry().pad(to, side_of(step.padding, 1), side_of(step.padding, 0),
                       {step.padding_mode, draft.colour_of(step.fill)});
}

void draw(const random_erasing& step, spec::Random& random, Draft& draft) {
  if (random.uniform() >= step.p) return;
  const Extent from = draft.extent();
  for (int attempt = 0; attempt < box_attempts; ++attempt) {
    const auto [rows, columns] = draw_sides(step, from, random);
    if (!(rows < from.height && columns < from.width)) continue;
    const Box box = anywhere({static_cast<int>(rows), static_cast<int>(columns)}, from, random);
    if (draft.on_bytes) return draft.add(Paint{box, draft.colour_of(step.value)});
    return draft.erasures.push_back({box, &step, draft.conversions, random.bits()});
  }
}

std::optional<Extent> fixed_extent_of(std::span<const Transform> steps, std::optional<Extent> extent) {
  for (const Transform& step : steps) {
    extent = std::visit([&](const auto& one) { return extent_after(one, extent); }, step);
  }
  return extent;
}

}  // namespace ringfeed::image
