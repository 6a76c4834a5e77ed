#include "image/pipeline.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "image/draw.hpp"
#include "image/orientation.hpp"
#include "image/render.hpp"
#include "image/values.hpp"

namespace ringfeed::image {

struct Pipeline::Program {
  /// An image with every choice made, and no pixel decoded yet.
  struct Sample {
    std::unique_ptr<Decoder> decoder;  ///< Null for planes.
    bool transpose;
    Geometry geometry;
  };

  Sample prepare(const Input& input, spec::Random& random) const {
    const auto* file = std::get_if<std::span<const std::byte>>(&input);
    auto decoder = file ? open_image(as_bytes(file->data(), file->size()), options.max_pixels) : nullptr;
    const bool turns = decoder && options.apply_exif_orientation;
    const auto orientation = turns ? orientation_of(decoder->metadata()) : Orientation{};
    const Extent stored = decoder ? decoder->extent() : std::get<Planes>(input).extent;
    Geometry geometry(orientation.transpose ? Extent{stored.width, stored.height} : stored);
    if (orientation.flip_vertically) geometry.flip_vertically();
    if (orientation.flip_horizontally) geometry.flip_horizontally();
    draw(steps, random, geometry);
    checked_extent(geometry.extent().height, geometry.extent().width);
    return {std::move(decoder), orientation.transpose, std::move(geometry)};
  }

  std::vector<Transform> steps;
  DecodeOptions options;
  ValueTable values;
  std::optional<Extent> fixed_extent;
};

Pipeline::Pipeline(std::span<const Transform> steps, DecodeOptions options) {
  spec::validate(steps, options.channels);
  Program program{{steps.begin(), steps.end()}, options};
  for (Transform& step : program.steps) {
    program.values.apply(step);
    // Padding happens on bytes, wherever the step stands.
    if (auto* crop = std::get_if<random_crop>(&step)) {
      for (double& fill : crop->fill) fill = program.values.level_of(fill);
    }
  }
  try {
    program.fixed_extent = fixed_extent_of(steps);
  } catch (const DataError& error) {
    throw ArgumentError(fmt::format("resize: {}.", error.what()));
  }
  program_ = std::make_shared<const Program>(std::move(program));
}

DType Pipeline::dtype() const { return program_->values.dtype(); }

int Pipeline::channels() const { return program_->options.channels; }

std::optional<Extent> Pipeline::fixed_extent() const { return program_->fixed_extent; }

Extent Pipeline::measure(const Input& input, spec::Random random) const {
  return program_->prepare(input, random).geometry.extent();
}

void Pipeline::run(const Input& input, spec::Random random, Extent expected, std::span<std::byte> out) const {
  const std::size_t row_bytes = expected.width * size_of(dtype());
  const std::size_t plane_bytes = expected.height * row_bytes;
  const std::size_t planes = channels();
  if (out.size() != planes * plane_bytes) throw std::logic_error("the buffer does not hold exactly one sample");

  Program::Sample sample = program_->prepare(input, random);
  if (const Extent extent = sample.geometry.extent(); extent != expected) {
    throw DataError(
        fmt::format("the image comes out as {} x {} pixels where its batch has {} x {}. Add a crop, or a "
                    "resize to both height and width",
                    extent.height, extent.width, expected.height, expected.width));
  }
  if (const auto* raw = std::get_if<Planes>(&input)) {
    // For a tiny image that only has its values converted, planning and interleaving would be most of the work.
    if (sample.geometry.stages().empty() && sample.geometry.view() == Window::of(raw->extent)) {
      for (std::size_t c = 0; c < planes; ++c) {
        program_->values.convert(c, raw->plane(c), raw->plane_size(), &out[c * plane_bytes]);
      }
      return;
    }
    sample.decoder = open_planes(*raw);
  }
  render(*sample.decoder, sample.transpose, sample.geometry, [&](int y, const PlanarRow& row) {
    for (std::size_t c = 0; c < planes; ++c) {
      program_->values.convert(c, row[c], expected.width, &out[c * plane_bytes + y * row_bytes]);
    }
  });
}

}  // namespace ringfeed::image
