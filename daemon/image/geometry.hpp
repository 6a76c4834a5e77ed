#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "image/pixels.hpp"
#include "ringfeed/transforms.hpp"

namespace ringfeed::image {

/// Consecutive rows or columns, in either direction.
struct Slice {
  int first = 0;
  int count = 0;
  int step = 1;

  int operator[](int i) const { return first + step * i; }
  Slice sub(int offset, int length) const { return {(*this)[offset], length, step}; }
  Slice reversed() const { return {(*this)[count - 1], count, -step}; }
  bool operator==(const Slice&) const = default;
};

/// A cropped and flipped view of an image.
struct Window {
  Slice rows;
  Slice columns;

  static Window of(Extent extent) { return {{0, extent.height}, {0, extent.width}}; }
  Extent extent() const { return {rows.count, columns.count}; }
  bool operator==(const Window&) const = default;
};

using Colour = std::array<std::uint8_t, channel_count>;

struct Padding {
  PaddingMode mode = PaddingMode::constant;
  Colour fill{};
};

/// What a stage does along one axis.
struct Axis {
  Slice input;     ///< Of the stage before, or of the image.
  int length = 0;  ///< Of the result.
  int before = 0;  ///< How much of that length is padding ahead of the input.
};

/// A step that makes new pixels.
struct Stage {
  Axis rows;
  Axis columns;
  std::variant<Interpolation, Padding> method;
};

/// Where one sample's pixels come from, with every random choice made. Crops and flips only change which part of
/// a stage is looked at, so they cost nothing, and what they cut away is never computed.
class Geometry {
 public:
  explicit Geometry(Extent image) : view_(Window::of(image)) {}

  Extent extent() const { return view_.extent(); }
  const std::vector<Stage>& stages() const { return stages_; }

  /// The part of the last stage, or of the image if there is none, that is the result.
  Window view() const { return view_; }

  void crop(Box box) {
    view_ = {view_.rows.sub(box.top, box.extent.height), view_.columns.sub(box.left, box.extent.width)};
  }

  void flip_vertically() { view_.rows = view_.rows.reversed(); }
  void flip_horizontally() { view_.columns = view_.columns.reversed(); }

  void resize(Extent to, Interpolation interpolation) {
    if (to != extent()) add({{view_.rows, to.height}, {view_.columns, to.width}, interpolation});
  }

  /// Grows the image to `to`, with its old corner at `top` and `left`.
  void pad(Extent to, int top, int left, Padding padding) {
    if (to != extent()) add({{view_.rows, to.height, top}, {view_.columns, to.width, left}, padding});
  }

 private:
  void add(const Stage& stage) {
    stages_.push_back(stage);
    view_ = Window::of({stage.rows.length, stage.columns.length});
  }

  std::vector<Stage> stages_;
  Window view_;
};

}  // namespace ringfeed::image
