#pragma once

#include <memory>

#include "image/pipeline.hpp"
#include "sources/folder.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// One image per file. A sample is (image, label).
std::shared_ptr<const Source> image_files(std::shared_ptr<const FileIndex> index, image::Pipeline pipeline);

}  // namespace ringfeed::sources
