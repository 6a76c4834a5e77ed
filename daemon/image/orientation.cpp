#include "image/orientation.hpp"

#include <optional>

namespace ringfeed::image {
namespace {

/// EXIF is a small TIFF file, and the orientation is an entry of its first directory.
std::optional<std::uint32_t> from_exif(Bytes tiff) {
  constexpr std::uint32_t orientation_tag = 0x112;
  constexpr std::uint32_t long_type = 4;
  constexpr std::size_t entry_bytes = 12;

  if (tiff.size() < 8 || !(tiff.starts_with("II") || tiff.starts_with("MM"))) return std::nullopt;
  const std::endian order = tiff[0] == 'I' ? std::endian::little : std::endian::big;
  std::size_t at = number(tiff, 4, 4, order);
  if (at + 2 > tiff.size()) return std::nullopt;
  std::uint32_t entries = number(tiff, at, 2, order);
  for (at += 2; entries > 0 && at + entry_bytes <= tiff.size(); --entries, at += entry_bytes) {
    if (number(tiff, at, 2, order) != orientation_tag) continue;
    return number(tiff, at + 8, number(tiff, at + 2, 2, order) == long_type ? 4 : 2, order);
  }
  return std::nullopt;
}

std::uint32_t from_xmp(Bytes xmp) {
  for (const Bytes opening : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t found = xmp.find(opening);
    if (found != Bytes::npos && found + opening.size() < xmp.size()) return xmp[found + opening.size()] - '0';
  }
  return 1;
}

}  // namespace

Orientation orientation_of(const Metadata& metadata) {
  const std::uint32_t code = from_exif(metadata.exif).value_or(from_xmp(metadata.xmp));
  return {.transpose = code >= 5 && code <= 8,
          .flip_vertically = code == 3 || code == 4 || code == 7 || code == 8,
          .flip_horizontally = code == 2 || code == 3 || code == 6 || code == 7};
}

}  // namespace ringfeed::image
