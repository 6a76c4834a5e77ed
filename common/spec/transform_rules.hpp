#pragma once

#include <span>

#include "ringfeed/transforms.hpp"

namespace ringfeed::spec {

/// Throws ArgumentError for a bad argument or order of steps, and UnsupportedError for a list that the daemon
/// cannot run faithfully. The message begins with the step's name.
void validate(std::span<const Transform> steps);

}  // namespace ringfeed::spec
