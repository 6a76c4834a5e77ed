#include "image/pixels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ringfeed/error.hpp"
#include "spec/pages.hpp"

namespace ringfeed::image {

Extent checked_extent(std::int64_t height, std::int64_t width, std::int64_t max_pixels) {
  if (height <= 0 || width <= 0) throw DataError(fmt::format("an image of {} x {} pixels is empty", height, width));
  if (std::max(height, width) > spec::max_image_side || height * width > max_pixels) {
    throw DataError(fmt::format("an image of {} x {} pixels is too large: the limits are {} in all and {} a side",
                                height, width, max_pixels, spec::max_image_side));
  }
  return {static_cast<int>(height), static_cast<int>(width)};
}

void Pixels::set_row(int y, const PlanarRow& row) const {
  const auto [red, green, blue] = row;
  std::uint8_t* pixel = at(y);
  for (int x = 0, width = extent.width; x < width; ++x, pixel += pixel_bytes) {
    pixel[0] = red[x];
    pixel[1] = green[x];
    pixel[2] = blue[x];
    pixel[3] = 0;
  }
}

Pixels Scratch::pixels(Extent extent) {
  return {array<std::uint8_t>(Pixels::bytes_for(extent)), extent.width * pixel_bytes, extent};
}

void Scratch::trim() {
  constexpr std::size_t kept_bytes = std::size_t{16} << 20;
  if (capacity_ > kept_bytes) *this = {};
}

void* Scratch::reserve(std::size_t bytes) {
  if (bytes > capacity_) {
    *this = {};
    lines_ = std::make_unique_for_overwrite<CacheLine[]>((bytes + sizeof(CacheLine) - 1) / sizeof(CacheLine));
    capacity_ = bytes;
    spec::advise_huge_pages(lines_.get(), bytes);
  }
  return lines_.get();
}

}  // namespace ringfeed::image
