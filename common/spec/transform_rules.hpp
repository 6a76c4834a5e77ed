#pragma once

#include <cstdint>
#include <span>

#include "ringfeed/transforms.hpp"

namespace ringfeed::spec {

/// The longest side and the most pixels that an image may have at any step.
inline constexpr int max_image_side = 1 << 24;
inline constexpr std::int64_t max_image_pixels = 178'956'970;

/// With the labels and the indices, a batch then has 32 fields.
inline constexpr std::size_t max_views = 30;

/// Throws ArgumentError for a bad argument or order of steps, and UnsupportedError for a list that the daemon
/// cannot run faithfully. The message begins with the step's name.
void validate(std::span<const Transform> steps, int channels = 3);

}  // namespace ringfeed::spec
