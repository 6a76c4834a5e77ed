#pragma once

#include <memory>

#include "ringfeed/datasets.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// Takes over the pixels of a valid description. A sample is (image, label).
std::shared_ptr<const Source> raw_images(RawImages images);

}  // namespace ringfeed::sources
