#include "image/orientation.hpp"

#include <optional>

namespace ringfeed::image {
namespace {

/// EXIF is a small TIFF file, and the orientation is an entry of its first directory.
std::optional<std::uint32_t> from_exif(Bytes tiff) {
  constexpr Bytes kPrefix("Exif\0\0", 6);
  constexpr std::uint32_t kOrientationTag = 0x112;
  constexpr std::uint32_t kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;

  while (tiff.starts_with(kPrefix)) tiff.remove_prefix(kPrefix.size());
  if (tiff.size() < 8 || !(tiff.starts_with("II") || tiff.starts_with("MM"))) return std::nullopt;
  const std::endian order = tiff[0] == 'I' ? std::endian::little : std::endian::big;
  std::size_t at = number(tiff, 4, 4, order);
  if (at + 2 > tiff.size()) return std::nullopt;
  std::uint32_t entries = number(tiff, at, 2, order);
  for (at += 2; entries > 0 && at + kEntryBytes <= tiff.size(); --entries, at += kEntryBytes) {
    if (number(tiff, at, 2, order) != kOrientationTag) continue;
    return number(tiff, at + 8, number(tiff, at + 2, 2, order) == kLongType ? 4 : 2, order);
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
