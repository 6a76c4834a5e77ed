#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "ringfeed/datasets.hpp"
#include "ringfeed/samplers.hpp"
#include "spec/batching.hpp"

namespace ringfeed::spec {

/// The most samples in a dataset, and the most draws in an epoch.
inline constexpr std::int64_t max_samples = 0xffff'ffff;
inline constexpr int max_substitutes = 100;  ///< In a row, for one bad sample.
inline constexpr int max_world_size = 1 << 20;
inline constexpr std::int64_t max_batch_size = 1 << 20;
/// The most arrays in one dataset, and the most axes of one. A batch adds the indices, and an axis.
inline constexpr std::size_t max_arrays = 7;
inline constexpr std::size_t max_array_axes = 7;
/// The most bytes in the name of a job or a loader.
inline constexpr std::size_t max_name_bytes = 512;

// Each throws ArgumentError for what is wrong whatever the files hold.
void validate(const Dataset& dataset);
void validate(const Sampler& sampler);
void validate(const Batching& batching);

/// Throws an ArgumentError that begins with `caller` for an index that is not one of `samples`.
void check_indices(std::string_view caller, std::span<const std::int64_t> indices, std::int64_t samples);

/// Whether the sampler cuts its own batches, which are then dealt out whole.
bool makes_batches(const Sampler& sampler);

/// Whether `holds` is true of a dataset that this one takes its samples from, or else of this one.
bool any_part(const Dataset& dataset, const std::function<bool(const Dataset&)>& holds);

}  // namespace ringfeed::spec
