#pragma once

#include <cstddef>
#include <cstdint>

#include "sources/layout.hpp"
#include "spec/rules.hpp"
#include "spec/transform_rules.hpp"

namespace ringfeed::sources {

/// What a few bytes of a file or a description may make the daemon hold.
struct Limits {
  std::int64_t image_pixels = spec::max_image_pixels;
  std::size_t chunk_bytes = max_chunk_bytes;
  std::int64_t samples = spec::max_samples;

  /// Throws ArgumentError.
  void check_samples(std::int64_t count) const;
  /// Throws a DataError without the path.
  void check_chunks(const Layout& layout) const;
};

}  // namespace ringfeed::sources
