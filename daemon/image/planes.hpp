#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "image/extent.hpp"

namespace ringfeed::image {

/// A view of an image that needs no decoding: one grey plane, or red, green and blue, with no gaps.
struct Planes {
  const std::uint8_t* data = nullptr;
  std::size_t channels = 0;
  Extent extent;

  std::size_t plane_size() const { return static_cast<std::size_t>(extent.height) * extent.width; }
  /// A grey image gives its one plane for every channel.
  const std::uint8_t* plane(std::size_t channel) const { return data + (channels == 1 ? 0 : channel * plane_size()); }

  /// Each channel from the same pixel on.
  std::array<const std::uint8_t*, 3> from(std::size_t pixel) const {
    return {plane(0) + pixel, plane(1) + pixel, plane(2) + pixel};
  }
  std::array<const std::uint8_t*, 3> row(int y) const { return from(static_cast<std::size_t>(y) * extent.width); }
};

}  // namespace ringfeed::image
