#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "image/extent.hpp"
#include "image/planes.hpp"
#include "ringfeed/transforms.hpp"
#include "spec/random.hpp"
#include "spec/transform_rules.hpp"

namespace ringfeed::image {

struct DecodeOptions {
  bool apply_exif_orientation = false;
  std::int64_t max_pixels = spec::max_image_pixels;  ///< Where Pillow, too, refuses an image.
  int channels = 3;                                  ///< Of the result. With 1, only the input's first channel is used.
};

/// An image file's bytes, or pixels.
using Input = std::variant<std::span<const std::byte>, Planes>;

/// Turns an image into one transformed sample: `channels()` planes, red first, of `dtype()` elements.
/// Any number of threads may use it at once. A file that cannot be decoded or transformed is a DataError whose
/// message gives the cause, for the caller to put behind the file's name.
class Pipeline {
 public:
  /// Throws as `spec::validate` does.
  Pipeline(std::span<const Transform> steps, DecodeOptions options);

  DType dtype() const;
  int channels() const;

  /// The result's extent, where it is the same for every image.
  std::optional<Extent> fixed_extent() const;

  /// The extent of this image's result. Decodes no pixels.
  Extent measure(const Input& input, spec::Random random) const;

  /// Fills `out`, which holds exactly one sample of extent `expected`, and touches no byte beyond it.
  /// A result of another extent is a DataError.
  void run(const Input& input, spec::Random random, Extent expected, std::span<std::byte> out) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace ringfeed::image
