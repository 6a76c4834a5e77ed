#pragma once

#include <memory>

#include "image/decoder.hpp"

namespace ringfeed::image {

/// A whole image, decoded once to make many samples. Any number of threads may use it at once.
class Raster {
 public:
  /// Uses up the decoder, and throws as its `decode` does.
  explicit Raster(Decoder& decoder);

  /// The bytes that a raster of this image would take. Decodes nothing.
  static std::size_t size_for(const Decoder& decoder);

  /// A decoder that gives what the file's would, without a copy. It views this raster.
  std::unique_ptr<Decoder> open() const;

 private:
  class View;

  Metadata metadata_;
  Scratch memory_;
  Pixels pixels_;
};

}  // namespace ringfeed::image
