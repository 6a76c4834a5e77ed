#pragma once

namespace ringfeed::image {

struct Extent {
  int height = 0;
  int width = 0;

  bool operator==(const Extent&) const = default;
};

/// A rectangle within an image.
struct Box {
  int top = 0;
  int left = 0;
  Extent extent;
};

}  // namespace ringfeed::image
