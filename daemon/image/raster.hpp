#pragma once

#include <memory>

#include "image/decoder.hpp"

namespace ringfeed::image {

/// A whole image, decoded once to make many samples. Any number of threads may use it at once.
class Raster {
 public:
  /// Uses up the decoder, and throws as its `decode` does.
  explicit Raster(Decoder& decoder);

  /// What a raster of this extent takes, but for its metadata.
  static std::size_t size_for(Extent extent) { return sizeof(Raster) + Pixels::bytes_for(extent); }
  std::size_t size_in_bytes() const { return size_for(pixels_.extent) + metadata_.exif.size() + metadata_.xmp.size(); }

  /// A decoder that gives what the file's would, without a copy. It views this raster.
  std::unique_ptr<Decoder> open() const;

 private:
  class View;

  Metadata metadata_;
  Scratch memory_;
  Pixels pixels_;
};

}  // namespace ringfeed::image
