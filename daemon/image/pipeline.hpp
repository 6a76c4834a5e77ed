#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "image/extent.hpp"
#include "ringfeed/transforms.hpp"
#include "spec/random.hpp"
#include "spec/transform_rules.hpp"

namespace ringfeed::image {

struct DecodeOptions {
  bool apply_exif_orientation = false;
  std::int64_t max_pixels = spec::kMaxImagePixels;  ///< Where Pillow, too, refuses an image.
};

/// Turns an image file's bytes into one transformed sample: three planes, red first, of `dtype()` elements.
/// Any number of threads may use it at once. A file that cannot be decoded or transformed is a DataError whose
/// message gives the cause, for the caller to put behind the file's name.
class Pipeline {
 public:
  /// Throws as `spec::validate` does.
  Pipeline(std::span<const Transform> steps, DecodeOptions options);

  DType dtype() const;

  /// The result's extent, where it is the same for every image.
  std::optional<Extent> fixed_extent() const;

  /// The extent of this file's result. Decodes no pixels.
  Extent measure(std::span<const std::byte> file, spec::Random random) const;

  /// Fills `out`, which holds exactly one sample of extent `expected`, and touches no byte beyond it.
  /// A result of another extent is a DataError.
  void run(std::span<const std::byte> file, spec::Random random, Extent expected, std::span<std::byte> out) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace ringfeed::image
