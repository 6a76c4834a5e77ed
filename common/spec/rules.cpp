#include "spec/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "ringfeed/error.hpp"
#include "spec/transform_rules.hpp"
#include "spec/weights.hpp"

namespace ringfeed::spec {
namespace {

template <class... Args>
void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw ArgumentError(fmt::format(otherwise, std::forward<Args>(args)...));
}

bool is_path(const std::string& text) { return !text.empty() && !text.contains('\0'); }

void check(const ImageFolder& folder) {
  require(is_path(folder.root), "ImageFolder: root must be a path.");
  validate(std::span(folder.transform));
}

void check(const Images& images) {
  require(images.paths.size() == images.labels.size(), "Images: got {} paths and {} labels.", images.paths.size(),
          images.labels.size());
  for (std::size_t i = 0; i < images.paths.size(); ++i) {
    require(is_path(images.paths[i]), "Images: the entry at index {} is not a path.", i);
  }
  validate(std::span(images.transform));
}

void check(const Shards& shards) {
  require(!shards.pattern.empty(), "Shards: pattern names no file.");
  for (const auto& pattern : shards.pattern) {
    require(is_path(pattern) && pattern.size() < PATH_MAX, "Shards: pattern must be a path, or a list of paths.");
  }
  validate(std::span(shards.transform));
}

void check(const RawImages& images) {
  require(images.channels == 1 || images.channels == 3, "RawImages: channels must be 1 or 3, not {}.", images.channels);
  const auto [shorter, longer] = std::minmax(images.height, images.width);
  require(shorter >= 1 && longer <= max_image_side, "RawImages: height and width must be from 1 to {}, not {} and {}.",
          max_image_side, images.height, images.width);
  const auto each = static_cast<std::size_t>(images.channels) * images.height * images.width;
  require(images.pixels.size() % each == 0 && images.pixels.size() / each == images.labels.size(),
          "RawImages: got {} bytes of pixels for {} labels, and an image takes {}.", images.pixels.size(),
          images.labels.size(), each);
  validate(std::span(images.transform), images.channels);
}

void check_arrays(std::string_view caller, const std::vector<std::string>& paths,
                  const std::vector<std::optional<DType>>& dtypes) {
  require(!paths.empty() && paths.size() <= max_arrays, "{}: got {} paths, and 1 to {} are allowed.", caller,
          paths.size(), max_arrays);
  require(std::ranges::all_of(paths, is_path), "{}: one of the paths is not a path.", caller);
  require(dtypes.size() <= 1 || dtypes.size() == paths.size(), "{}: got {} dtypes for {} paths.", caller, dtypes.size(),
          paths.size());
  require(std::ranges::count(dtypes, DType::bfloat16) == 0, "{}: dtype cannot be bfloat16, which is for images.",
          caller);
}

void check(const Arrays& arrays) { check_arrays("Arrays", arrays.paths, arrays.dtype); }

void check(const Patches& patches) {
  check_arrays("Patches", patches.paths, patches.dtype);
  const auto axes = patches.shape.size();
  require(axes >= 1 && std::ranges::min(patches.shape) >= 1, "Patches: shape must be one or more numbers above zero.");
  require(patches.stride.empty() || (patches.stride.size() == axes && std::ranges::min(patches.stride) >= 1),
          "Patches: stride must be {} numbers above zero, one for each of shape.", axes);
  require(patches.stride.empty() || patches.origins.empty(), "Patches: give stride or origins, not both.");
  require(patches.origins.size() % axes == 0, "Patches: origins must hold {} numbers for each patch.", axes);
}

void check(const Named& named) { require(!named.name.empty(), "Named: the name is empty."); }

void check(const Indices& indices) {
  require(indices.size >= 0 && indices.size <= max_samples, "Indices: size must be from 0 to {}.", max_samples);
  require(indices.labels.empty() || std::ssize(indices.labels) == indices.size,
          "Indices: got {} labels for {} samples.", indices.labels.size(), indices.size);
}

template <class Parts>
  requires requires(Parts parts) { parts.datasets; }
void check(const Parts& parts) {
  require(!parts.datasets.empty(), "a Subset or Concat needs at least one dataset.");
  for (const auto& part : parts.datasets) validate(part);
}

void check(const Sequential&) {}
void check(const Shuffled&) {}

void check(const Weighted& sampler) {
  const auto draws = sampler.num_samples.value_or(1);
  require(draws >= 1 && draws <= max_samples, "Weighted: num_samples must be from 1 to {}, not {}.", max_samples,
          draws);
  require(sampler.floor >= 0 && sampler.floor <= 1, "Weighted: floor is a share from 0 to 1, not {}.", sampler.floor);
  check_weights("Weighted", sampler.weights);
}

void check(const Balanced& sampler) {
  const auto check_count = [](std::int64_t count, std::int64_t least) {
    require(count >= least && count <= max_samples, "Balanced: per_class must be from {} to {}, not {}.", least,
            max_samples, count);
  };
  if (const auto* count = std::get_if<std::int64_t>(&sampler.per_class)) check_count(*count, 1);
  if (const auto* counts = std::get_if<2>(&sampler.per_class)) {
    for (const auto& item : *counts) check_count(item.second, 0);
  }
}

void check(const Grouped& sampler) {
  check_weights("Grouped", sampler.weights);
  require(sampler.weights.empty() || count_positive(sampler.weights) > 0, "Grouped: all weights are zero.");
}

void check(const Bucketed& sampler) {
  require(sampler.max_length >= 1, "Bucketed: max_length must be at least 1, not {}.", sampler.max_length);
  for (std::size_t i = 0; i < sampler.lengths.size(); ++i) {
    require(sampler.lengths[i] >= 0 && sampler.lengths[i] <= sampler.max_length,
            "Bucketed: the sample at index {} has length {}, which fits no batch with max_length={}.", i,
            sampler.lengths[i], sampler.max_length);
  }
}

void check(const IndexList&) {}
void check(const Supplied&) {}

void check(const BatchList& list) {
  for (const auto& batch : list.batches) {
    const auto size = std::ssize(batch);
    require(size >= 1 && size <= max_batch_size, "the sampler gave a batch of {} samples, and 1 to {} are allowed.",
            size, max_batch_size);
  }
}

}  // namespace

void validate(const Dataset& dataset) {
  std::visit([](const auto& one) { check(one); }, dataset);
}

void validate(const Sampler& sampler) {
  std::visit([](const auto& one) { check(one); }, sampler);
}

void validate(const Batching& batching) {
  require(batching.batch_size >= 1 && batching.batch_size <= max_batch_size, "batch_size must be from 1 to {}, not {}.",
          max_batch_size, batching.batch_size);
  require(batching.world_size >= 1 && batching.world_size <= max_world_size, "world_size must be from 1 to {}, not {}.",
          max_world_size, batching.world_size);
  require(batching.rank >= 0 && batching.rank < batching.world_size,
          "rank must be from 0 to {} when world_size is {}, not {}.", batching.world_size - 1, batching.world_size,
          batching.rank);
}

void check_indices(std::string_view caller, std::span<const std::int64_t> indices, std::int64_t samples) {
  for (const auto index : indices) {
    require(index >= 0 && index < samples, "{}: index {} is outside the dataset's {} samples.", caller, index, samples);
  }
}

bool makes_batches(const Sampler& sampler) {
  const auto* supplied = std::get_if<Supplied>(&sampler);
  return supplied != nullptr ? supplied->whole_batches
                             : std::holds_alternative<Bucketed>(sampler) || std::holds_alternative<BatchList>(sampler);
}

bool any_part(const Dataset& dataset, const std::function<bool(const Dataset&)>& holds) {
  return std::visit(
      [&](const auto& one) {
        if constexpr (requires { one.datasets; }) {
          return std::ranges::any_of(one.datasets, [&](const Dataset& part) { return any_part(part, holds); });
        } else {
          return holds(dataset);
        }
      },
      dataset);
}

}  // namespace ringfeed::spec
