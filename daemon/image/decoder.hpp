#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "image/bytes.hpp"
#include "image/entry_points.hpp"
#include "image/pixels.hpp"
#include "image/planes.hpp"

namespace ringfeed::image {

struct Metadata {
  /// It marks EXIF among a JPEG's segments. Some writers repeat it, or keep it in other formats.
  static constexpr Bytes exif_prefix{"Exif\0\0", 6};

  void add_exif(Bytes part) {
    while (part.starts_with(exif_prefix)) part.remove_prefix(exif_prefix.size());
    exif += part;
  }

  std::string exif;  ///< Without the prefix.
  std::string xmp;
};

/// One image file whose header has been read. It views the file's bytes, and throws DataError for any fault in them.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  virtual Extent extent() const = 0;

  virtual Metadata metadata() const { return {}; }

  /// Passes through the whole file, which `decode` then need not do. Null for a file that has no entry points.
  /// Call it before `decode`, which alone reports faults in the file.
  virtual std::shared_ptr<const EntryPoints> learn_entry_points() { return nullptr; }

  /// Lets `decode` start at its box. Points that were learned from other bytes are ignored.
  virtual void use_entry_points(const std::shared_ptr<const EntryPoints>& /*points*/) {}

  /// The pixels of `box`, held in `scratch` or by the decoder, and not to be written to. Neither they nor any error
  /// depend on how much else is asked for. May be called once.
  virtual Pixels decode(Box box, Scratch& scratch) = 0;
};

/// Chooses the format by content, and refuses an image of more than `max_pixels`.
std::unique_ptr<Decoder> open_image(Bytes file, std::int64_t max_pixels);

std::unique_ptr<Decoder> open_planes(Planes planes);

std::unique_ptr<Decoder> open_bmp(Bytes file);
std::unique_ptr<Decoder> open_jpeg(Bytes file);
std::unique_ptr<Decoder> open_png(Bytes file);
std::unique_ptr<Decoder> open_webp(Bytes file);

}  // namespace ringfeed::image
