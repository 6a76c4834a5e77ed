#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "image/extent.hpp"
#include "spec/transform_rules.hpp"

namespace ringfeed::image {

inline constexpr std::size_t channel_count = 3;
inline constexpr std::size_t pixel_bytes = 4;  ///< Red, green, blue and a byte without meaning.

/// Throws DataError if an image of this size is empty or too large to hold.
Extent checked_extent(std::int64_t height, std::int64_t width, std::int64_t max_pixels = spec::max_image_pixels);

/// One row, channel by channel.
using PlanarRow = std::array<const std::uint8_t*, channel_count>;

/// A view of pixels. Filters read past the end of a row, so one more row and 32 pixels lie readable behind the last.
struct Pixels {
  std::uint8_t* data = nullptr;
  std::size_t stride = 0;
  Extent extent;

  static std::size_t bytes_for(Extent extent) {
    return ((extent.height + std::size_t{1}) * extent.width + 32) * pixel_bytes;
  }

  std::uint8_t* at(int y, int x = 0) const { return data + y * stride + x * pixel_bytes; }
  Pixels crop(Box box) const { return {at(box.top, box.left), stride, box.extent}; }
  void set_row(int y, const PlanarRow& row) const;
};

/// Uninitialised memory that one thread reuses from sample to sample. Each request ends the one before it.
class Scratch {
 public:
  template <class T>
  T* array(std::size_t count) {
    return static_cast<T*>(reserve(count * sizeof(T)));
  }

  Pixels pixels(Extent extent);

  /// Frees the memory if an unusually large image made it grow.
  void trim();

 private:
  void* reserve(std::size_t bytes);

  struct alignas(64) CacheLine {};
  std::unique_ptr<CacheLine[]> lines_;
  std::size_t capacity_ = 0;
};

}  // namespace ringfeed::image
