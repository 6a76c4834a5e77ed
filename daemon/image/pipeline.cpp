#include "image/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "image/choices.hpp"
#include "image/draw.hpp"
#include "image/orientation.hpp"

namespace ringfeed::image {
namespace {

void flatten(std::span<const Transform> steps, std::vector<Transform>& flat) {
  for (const Transform& step : steps) {
    const auto* group = std::get_if<compose>(&step);
    group != nullptr ? flatten(group->transforms, flat) : flat.push_back(step);
  }
}

}  // namespace

/// One output's own steps, and what it takes from them and the shared ones before any image is seen.
struct ViewProgram {
  ViewProgram(std::span<const Transform> shared, std::span<const Transform> own, int channels) {
    flatten(own, steps);
    output.channels = channels;
    for (const auto part : {shared, std::span<const Transform>(steps)}) {
      for (const Transform& step : part) {
        values.apply(step);
        if (const auto* grey = std::get_if<grayscale>(&step)) output.channels = grey->num_output_channels;
        output.channels_last = std::holds_alternative<channels_last>(step);
      }
    }
    output.dtype = values.dtype();
    try {
      const auto extent = fixed_extent_of(steps, fixed_extent_of(shared));
      if (extent) output.extent = checked_extent(extent->height, extent->width);
    } catch (const DataError& error) {
      throw ArgumentError(fmt::format("resize: {}.", error.what()));
    }
  }

  std::vector<Transform> steps;
  ValueTable values;
  Output output;  ///< Its extent is empty where it depends on the image.
};

struct Pipeline::Program {
  Plan plan(Extent stored, Orientation orientation, spec::Random& random) const {
    Geometry upright(orientation.transpose ? Extent{stored.width, stored.height} : stored);
    if (orientation.flip_vertically) upright.flip_vertically();
    if (orientation.flip_horizontally) upright.flip_horizontally();
    Draft common(std::move(upright), options.channels);
    draw(shared, random, common);

    auto choices = std::make_shared<Choices>(Choices{options.channels, orientation.transpose});
    const auto add = [&](const ViewProgram& view, Draft draft) {
      draw(view.steps, random, draft);
      choices->outputs.emplace_back(view.output).extent = checked_extent(draft.extent().height, draft.extent().width);
      Route route(draft.segments().front().geometry);
      choices->views.push_back({std::move(draft), std::move(route), &view.values});
    };
    for (std::size_t i = 0; i + 1 < views.size(); ++i) add(views[i], common);
    add(views.back(), std::move(common));
    return Plan(std::move(choices));
  }

  DecodeOptions options;
  std::vector<Transform> shared;
  std::vector<ViewProgram> views;
  std::optional<std::vector<Output>> fixed_outputs;
};

Pipeline::Pipeline(std::span<const Transform> steps, DecodeOptions options) {
  spec::validate(steps, options.channels);
  Program program{options};
  flatten(steps, program.shared);
  const auto* several = program.shared.empty() ? nullptr : std::get_if<views>(&program.shared.back());
  const std::vector<Transform> only{compose{}};
  std::vector<Output> outputs;
  for (const Transform& own : several != nullptr ? several->transforms : only) {
    outputs.push_back(program.views.emplace_back(program.shared, std::span(&own, 1), options.channels).output);
  }
  if (std::ranges::count(outputs, Extent{}, &Output::extent) == 0) program.fixed_outputs = std::move(outputs);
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

}  // namespace ringfeed::image
