#pragma once

#include <span>
#include <vector>

#include "image/decoder.hpp"

namespace ringfeed::image {

inline constexpr std::size_t png_signature_bytes = 8;

struct PngChunk {
  Bytes type;
  Bytes data;
  Bytes whole;  ///< With its length, type and checksum.
};

/// The file's chunks, up to its end marker or the first one that is cut short.
std::vector<PngChunk> png_chunks(Bytes file);

Metadata png_metadata(std::span<const PngChunk> chunks);

}  // namespace ringfeed::image
