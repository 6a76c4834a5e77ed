#pragma once

// Arithmetic on boxes within arrays of any number of axes.

#include <array>
#include <cstddef>
#include <cstdint>

#include "spec/rules.hpp"

namespace ringfeed::sources {

/// A number per axis, in the first places.
using Coords = std::array<std::int64_t, spec::max_array_axes>;

inline constexpr Coords c_order{0, 1, 2, 3, 4, 5, 6};

struct Box {
  Coords origin{};
  Coords extent{};
};

inline std::int64_t volume(std::size_t axes, const Coords& extent) {
  std::int64_t product = 1;
  for (std::size_t axis = 0; axis < axes; ++axis) product *= extent[axis];
  return product;
}

inline std::int64_t dot(std::size_t axes, const Coords& place, const Coords& strides) {
  std::int64_t sum = 0;
  for (std::size_t axis = 0; axis < axes; ++axis) sum += place[axis] * strides[axis];
  return sum;
}

/// In elements. `order` lists the axes from the slowest to the fastest.
inline Coords strides_of(std::size_t axes, const Coords& extent, const Coords& order = c_order) {
  Coords strides{};
  std::int64_t stride = 1;
  for (auto place = axes; place-- > 0;) {
    const auto axis = static_cast<std::size_t>(order[place]);
    strides[axis] = stride;
    stride *= extent[axis];
  }
  return strides;
}

/// The place that has `number` when those within `extent` are counted in C order.
inline Coords place_of(std::size_t axes, const Coords& extent, std::int64_t number) {
  Coords place{};
  for (auto axis = axes; axis-- > 1; number /= extent[axis]) place[axis] = number % extent[axis];
  place[0] = number;
  return place;
}

/// Calls `visit(place)` for each place in a box that is not empty, in C order.
template <class Visit>
void for_each_place(std::size_t axes, const Box& box, Visit visit) {
  for (auto place = box.origin;;) {
    visit(place);
    auto axis = axes;
    for (; axis > 0 && ++place[axis - 1] == box.origin[axis - 1] + box.extent[axis - 1]; --axis) {
      place[axis - 1] = box.origin[axis - 1];
    }
    if (axis == 0) return;
  }
}

/// Cuts `extent` into the longest runs that are contiguous under both strides, and calls `visit(from, to, count)`.
template <class Visit>
void for_each_run(std::size_t axes, const Coords& extent, const Coords& from, const Coords& to, Visit visit) {
  std::int64_t count = 1;
  for (; axes > 0 && (extent[axes - 1] == 1 || (from[axes - 1] == count && to[axes - 1] == count)); --axes) {
    count *= extent[axes - 1];
  }
  if (axes == 0) return visit(0, 0, count);
  const auto last = axes - 1;
  const auto runs = extent[last];
  const auto from_step = from[last];
  const auto to_step = to[last];
  for_each_place(last, {.extent = extent}, [&](const Coords& place) {
    const auto first_from = dot(last, place, from);
    const auto first_to = dot(last, place, to);
    for (std::int64_t run = 0; run < runs; ++run) visit(first_from + run * from_step, first_to + run * to_step, count);
  });
}

}  // namespace ringfeed::sources
