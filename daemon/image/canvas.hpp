#pragma once

#include <cstdint>
#include <utility>

#include "image/planes.hpp"
#include "image/workspace.hpp"

namespace ringfeed::image {

/// The planes that effects work on.
class Canvas {
 public:
  explicit Canvas(Workspace& workspace) : workspace_(workspace) {}

  const Planes& planes() const { return planes_; }
  std::size_t channels() const { return planes_.channels; }
  Extent extent() const { return planes_.extent; }
  std::size_t plane_size() const { return planes_.plane_size(); }

  /// The planes follow each other without a gap.
  std::uint8_t* at(std::size_t channel, int y = 0) const {
    return data_ + channel * plane_size() + static_cast<std::size_t>(y) * extent().width;
  }

  /// Turns to blank planes. Returns the old ones, which last until the next call.
  Planes renew(std::size_t channels, Extent extent) {
    std::swap(workspace_.canvas, workspace_.old_canvas);
    data_ = workspace_.canvas.array<std::uint8_t>(channels * extent.height * extent.width);
    return std::exchange(planes_, {data_, channels, extent});
  }

  /// Its `input`, `output` and `rows` are free for an effect's own use.
  Workspace& workspace() const { return workspace_; }

 private:
  Workspace& workspace_;
  std::uint8_t* data_ = nullptr;
  Planes planes_;
};

}  // namespace ringfeed::image
