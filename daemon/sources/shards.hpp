#pragma once

#include <memory>

#include "image/pipeline.hpp"
#include "sources/shard_index.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// Images within WebDataset tars. A sample is (image, label). A shard that is rewritten is indexed again, and its
/// samples are errors unless they have kept their keys and labels.
std::shared_ptr<const Source> shard_images(std::shared_ptr<const ShardIndex> index, image::Pipeline pipeline);

}  // namespace ringfeed::sources
