#pragma once

#include <memory>

#include "ringfeed/datasets.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// Samples with no fields, which the trainer fetches itself.
std::shared_ptr<const Source> bare_indices(Indices indices);

}  // namespace ringfeed::sources
