#include <algorithm>
#include <cmath>
#include <vector>

#include "image/effects.hpp"
#include "image/kernels.hpp"

namespace ringfeed::image {
namespace {

/// One coordinate of each output pixel's place in the input, as the sum of its column's part and its row's.
struct Coordinate {
  std::vector<double> columns;
  std::vector<double> rows;
};

std::vector<double> multiples(double first, double step, int count) {
  std::vector<double> values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

std::vector<double> running_sums(double first, double step, int count) {
  std::vector<double> values(count);
  for (double& value : values) value = std::exchange(first, first + step);
  return values;
}

/// Pillow's nearest has its own roundings, which decide a place that lies close to the line between two pixels:
/// running sums where the axes are only scaled and shifted, and else 16 binary places for as long as they suffice.
std::array<Coordinate, 2> coordinates_of(const Warp& warp, Backend backend) {
  const auto [height, width] = warp.extent;
  const bool rounds = backend == Backend::pillow && warp.interpolation == Interpolation::nearest;
  const bool upright = warp.map[0][1] == 0 && warp.map[1][0] == 0;
  bool fixed = rounds && !upright;
  for (const auto& [per_x, per_y, shift] : warp.map) {
    for (const double corner : {0.0, width * per_x, height * per_y, width * per_x + height * per_y}) {
      fixed = fixed && std::abs(corner + shift) < 32768;
    }
  }
  const auto rounded = [&](double value) { return fixed ? std::floor(value * 65536 + 0.5) / 65536 : value; };
  const auto series = rounds && upright ? running_sums : multiples;
  std::array<Coordinate, 2> coordinates;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto [per_x, per_y, shift] = warp.map[axis];
    const double first = rounded(shift + per_x / 2 + per_y / 2);
    coordinates[axis] = {series(axis == 0 ? first : 0, rounded(per_x), width),
                         series(axis == 1 ? first : 0, rounded(per_y), height)};
  }
  return coordinates;
}

/// Pillow repeats the edge for a filter, and fills where a pixel's centre lies outside. torch filters black in, and
/// then fades to the fill by how much of the filter lay outside.
WarpSource source_of(const Planes& planes, const Warp& warp, Backend backend, Scratch& scratch) {
  constexpr int border = WarpSource::border;
  constexpr std::uint32_t counted = 1 << 24;
  const auto [height, width] = planes.extent;
  const int stride = width + 2 * border;
  const bool fades = backend == Backend::tensor && warp.interpolation != Interpolation::nearest;
  const Colour fill = warp.fill.value_or(Colour{});
  const std::uint32_t outside = !fades ? fill[0] | fill[1] << 8 | fill[2] << 16 | counted : warp.fill ? 0 : counted;

  const int bordered = height + 2 * border;
  const int all_rows = bordered + 2 * border;
  auto* const words = scratch.array<std::uint32_t>(static_cast<std::size_t>(all_rows) * stride);
  for (int y = -border; y < all_rows - border; ++y) {
    std::uint32_t* const row = words + static_cast<std::size_t>(y + border) * stride;
    if (fades ? y < 0 || y >= height : y >= height + border) {
      std::fill_n(row, stride, outside);
      continue;
    }
    kernels().to_words(planes.row(std::clamp(y, 0, height - 1)), width, row + border);
    std::fill_n(row, border, fades ? outside : row[border]);
    std::fill_n(row + border + width, border, fades ? outside : row[border + width - 1]);
  }
  WarpSource source{words, stride, planes.extent, fades ? 0.5 : 0, (bordered + 1) * stride + border};
  if (fades) {
    std::ranges::copy(fill, source.fade_to.begin());
    source.rounding = 0.5;
  }
  return source;
}

}  // namespace

void apply(const Warp& effect, Backend backend, Canvas& canvas) {
  const Planes planes = canvas.renew(canvas.channels(), effect.extent);
  const WarpSource source = source_of(planes, effect, backend, canvas.workspace().input);
  const auto [x, y] = coordinates_of(effect, backend);
  const auto warp_row = kernels().warp[static_cast<std::size_t>(effect.interpolation)];
  WarpRow row{{x.columns.data(), y.columns.data()}, {}, x.columns.size()};
  for (int i = 0; i < effect.extent.height; ++i) {
    row.start = {x.rows[i], y.rows[i]};
    for (std::size_t c = 0; c < canvas.channels(); ++c) row.out[c] = canvas.at(c, i);
    warp_row(source, row);
  }
}

}  // namespace ringfeed::image
