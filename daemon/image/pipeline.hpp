#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "image/decoder.hpp"
#include "ringfeed/transforms.hpp"
#include "spec/random.hpp"
#include "spec/transform_rules.hpp"

namespace ringfeed::image {

struct DecodeOptions {
  bool apply_exif_orientation = false;
  std::int64_t max_pixels = spec::max_image_pixels;  ///< Where Pillow, too, refuses an image.
  int channels = 3;                                  ///< Of the image. With 1, only the input's first channel is used.
  bool whole = false;  ///< For the caller: all of the image is to be decoded, whatever the steps crop from it.
};

/// One tensor of a sample, of shape (channels, height, width), red first.
struct Output {
  DType dtype = DType::uint8;
  int channels = 3;
  Extent extent;
  bool channels_last = false;  ///< In memory, a pixel's channels lie side by side.

  std::size_t bytes() const { return size_of(dtype) * channels * extent.height * extent.width; }
  bool operator==(const Output&) const = default;
};

struct Choices;

/// One sample with every choice made, and no pixel decoded yet. It refers to its pipeline, but not to its image.
class Plan {
 public:
  /// What `render` asks of the decoder, in the image as it is stored.
  Box box() const;

  /// One for each view.
  std::span<const Output> outputs() const;

  /// Fills `out`, a span of exactly the right size for each output. Calls `decoder.decode(box(), ...)` once, and only
  /// reads the pixels. Any decoder of the planned image will do.
  void render(Decoder& decoder, std::span<const std::span<std::byte>> out) const;
  void render(const Planes& planes, std::span<const std::span<std::byte>> out) const;

 private:
  friend class Pipeline;
  explicit Plan(std::shared_ptr<const Choices> choices) : choices_(std::move(choices)) {}

  std::shared_ptr<const Choices> choices_;
};

/// Turns an image into one transformed sample. Any number of threads may use it at once. An image that cannot be
/// decoded or transformed is a DataError whose message gives the cause, for the caller to put behind its name.
class Pipeline {
 public:
  /// Throws as `spec::validate` does.
  Pipeline(std::span<const Transform> steps, DecodeOptions options);

  const DecodeOptions& options() const;

  /// The outputs, where they are the same for every image.
  const std::optional<std::vector<Output>>& fixed_outputs() const;

  /// Reads a file's header.
  std::unique_ptr<Decoder> open(std::span<const std::byte> file) const;

  /// Asks the decoder for its extent, and for its metadata if the orientation is applied.
  Plan plan(const Decoder& decoder, spec::Random random) const;
  Plan plan(const Planes& planes, spec::Random random) const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

}  // namespace ringfeed::image
