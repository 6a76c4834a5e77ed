#pragma once

#include <memory>

#include "ringfeed/datasets.hpp"
#include "sources/chunk_pool.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

// Both take a validated description. `keep` says whether decoded chunks go into the cache.
std::shared_ptr<const Source> array_rows(const Arrays& arrays, ChunkPool& pool, bool keep);
std::shared_ptr<const Source> array_patches(Patches patches, ChunkPool& pool, bool keep);

}  // namespace ringfeed::sources
