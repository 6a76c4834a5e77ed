#include "image/pipeline.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "image/draw.hpp"
#include "image/orientation.hpp"
#include "image/render.hpp"
#include "image/values.hpp"

namespace ringfeed::image {

struct Plan::Choices {
  const ValueTable* values;
  bool transpose;
  Output output;
  std::vector<Pass> passes;  ///< None for planes that only have their values converted.
};

struct Pipeline::Program {
  Plan plan(Extent stored, Orientation orientation, spec::Random& random) const {
    Geometry geometry(orientation.transpose ? Extent{stored.width, stored.height} : stored);
    if (orientation.flip_vertically) geometry.flip_vertically();
    if (orientation.flip_horizontally) geometry.flip_horizontally();
    draw(steps, random, geometry);
    const Extent extent = checked_extent(geometry.extent().height, geometry.extent().width);
    const bool plain = !orientation.transpose && geometry.stages().empty() && geometry.view() == Window::of(stored);
    Plan plan;
    plan.choices_ =
        std::make_shared<const Plan::Choices>(Plan::Choices{&values,
                                                            orientation.transpose,
                                                            {values.dtype(), options.channels, extent},
                                                            plain ? std::vector<Pass>() : plan_passes(geometry)});
    return plan;
  }

  std::vector<Transform> steps;
  DecodeOptions options;
  ValueTable values;
  std::optional<std::vector<Output>> fixed_outputs;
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
    if (const auto extent = fixed_extent_of(steps)) {
      program.fixed_outputs = std::vector{Output{program.values.dtype(), options.channels, *extent}};
    }
  } catch (const DataError& error) {
    throw ArgumentError(fmt::format("resize: {}.", error.what()));
  }
  program_ = std::make_shared<const Program>(std::move(program));
}

const DecodeOptions& Pipeline::options() const { return program_->options; }

const std::optional<std::vector<Output>>& Pipeline::fixed_outputs() const { return program_->fixed_outputs; }

std::unique_ptr<Decoder> Pipeline::open(std::span<const std::byte> file) const {
  return open_image(as_bytes(file.data(), file.size()), options().max_pixels);
}

Plan Pipeline::plan(const Decoder& decoder, spec::Random random) const {
  const auto orientation = options().apply_exif_orientation ? orientation_of(decoder.metadata()) : Orientation{};
  return program_->plan(decoder.extent(), orientation, random);
}

Plan Pipeline::plan(const Planes& planes, spec::Random random) const {
  return program_->plan(planes.extent, {}, random);
}

Box Plan::box() const {
  if (choices_->passes.empty()) return {0, 0, choices_->output.extent};
  return stored_box(choices_->passes, choices_->transpose);
}

std::span<const Output> Plan::outputs() const { return {&choices_->output, 1}; }

void Plan::render(Decoder& decoder, std::span<const std::span<std::byte>> out) const {
  const auto& [values, transpose, output, passes] = *choices_;
  if (out.size() != 1 || out[0].size() != output.bytes()) throw std::logic_error("the buffers do not hold one sample");
  const std::size_t row_bytes = output.extent.width * size_of(output.dtype);
  const std::size_t plane_bytes = output.extent.height * row_bytes;
  const auto all = passes.empty() ? plan_passes(Geometry(output.extent)) : std::vector<Pass>();
  image::render(decoder, transpose, passes.empty() ? all : passes, [&](int y, const PlanarRow& row) {
    for (int c = 0; c < output.channels; ++c) {
      values->convert(c, row[c], output.extent.width, &out[0][c * plane_bytes + y * row_bytes]);
    }
  });
}

void Plan::render(const Planes& planes, std::span<const std::span<std::byte>> out) const {
  const auto& [values, transpose, output, passes] = *choices_;
  // For a tiny image that only has its values converted, interleaving would be most of the work.
  if (!passes.empty() || out.size() != 1 || out[0].size() != output.bytes()) return render(*open_planes(planes), out);
  for (int c = 0; c < output.channels; ++c) {
    values->convert(c, planes.plane(c), planes.plane_size(), &out[0][c * planes.plane_size() * size_of(output.dtype)]);
  }
}

}  // namespace ringfeed::image
