#include "image/decoder.hpp"

#include <fmt/format.h>

namespace ringfeed::image {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::size_t offset;
  Bytes signature;
  std::unique_ptr<Decoder> (*open)(Bytes) = nullptr;  ///< Null for a format that is only named in the error.
};

constexpr Format known_formats[] = {
    {"JPEG", 0, "\xff\xd8\xff", open_jpeg},
    {"PNG", 0, "\x89PNG\r\n\x1a\n", open_png},
    {"WebP", 8, "WEBP", open_webp},
    {"BMP", 0, "BM", open_bmp},
    {"GIF", 0, "GIF8"},
    {"TIFF", 0, "II*\0"sv},
    {"TIFF", 0, "MM\0*"sv},
    {"PBM", 0, "P4"},
    {"PGM", 0, "P5"},
    {"PPM", 0, "P6"},
    {"AVIF", 4, "ftypavif"},
    {"HEIF", 4, "ftyphei"},
    {"JPEG 2000", 4, "jP  "},
    {"JPEG XL", 0, "\xff\x0a"},
    {"JPEG XL", 4, "JXL "},
};

std::unique_ptr<Decoder> open_by_signature(Bytes file) {
  constexpr std::string_view read_formats = "ringfeed reads JPEG, PNG, WebP and BMP";
  if (file.empty()) throw DataError("the file is empty");
  for (const Format& format : known_formats) {
    if (file.size() < format.offset || !file.substr(format.offset).starts_with(format.signature)) continue;
    if (!format.open) throw DataError(fmt::format("the file's format is {}; {}", format.name, read_formats));
    return format.open(file);
  }
  throw DataError(fmt::format("the file's format is unknown; {}", read_formats));
}

class PlanesDecoder : public Decoder {
 public:
  explicit PlanesDecoder(Planes planes) : planes_(planes) {}

  Extent extent() const override { return planes_.extent; }

  Pixels decode(Box box, Scratch& scratch) override {
    const Pixels pixels = scratch.pixels(box.extent);
    for (int y = 0; y < box.extent.height; ++y) {
      const std::size_t at = static_cast<std::size_t>(box.top + y) * planes_.extent.width + box.left;
      pixels.set_row(y, planes_.from(at));
    }
    return pixels;
  }

 private:
  Planes planes_;
};

}  // namespace

std::unique_ptr<Decoder> open_planes(Planes planes) { return std::make_unique<PlanesDecoder>(planes); }

std::unique_ptr<Decoder> open_image(Bytes file, std::int64_t max_pixels) {
  auto decoder = open_by_signature(file);
  const auto [height, width] = decoder->extent();
  if (std::int64_t{height} * width > max_pixels) {
    throw DataError(fmt::format(
        "an image of {} x {} pixels is too large: the limit is {} (limits.image_pixels in the daemon's config)", height,
        width, max_pixels));
  }
  checked_extent(height, width, max_pixels);
  return decoder;
}

}  // namespace ringfeed::image
