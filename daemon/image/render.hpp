#pragma once

#include <vector>

#include "image/decoder.hpp"
#include "image/geometry.hpp"
#include "image/resample.hpp"
#include "image/workspace.hpp"

namespace ringfeed::image {

/// A stage, narrowed to the part of it that is used.
struct Pass {
  Taps rows;
  Taps columns;
  Colour fill{};
};

/// The work that a geometry comes to. It uses the workspace's `input`, `output` and `rows`.
class Route {
 public:
  explicit Route(const Geometry& geometry);

  /// The part of the input that is used.
  Box needed() const;

  /// Whether the result is all of an input of this extent, as it is.
  bool keeps(Extent input) const { return passes_.empty() && view_ == Window::of(input); }

  /// Gives the result's rows to `sink`. `source` holds just the needed part, and `planes` the whole input.
  void run(Pixels source, Workspace& workspace, const RowSink& sink) const;
  void run(const Planes& planes, Workspace& workspace, const RowSink& sink) const;

 private:
  Window view_;
  std::vector<Pass> passes_;  ///< The last one first.
};

/// `box` of the image, or with `transpose` of the transposed image. The pixels last through any routes.
Pixels decode(Decoder& decoder, Box box, bool transpose, Workspace& workspace);

inline Box transposed(Box box) { return {box.left, box.top, {box.extent.width, box.extent.height}}; }

}  // namespace ringfeed::image
