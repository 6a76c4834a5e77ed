#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "cache/cache.hpp"
#include "cache/shared.hpp"
#include "engine/blank.hpp"
#include "engine/pool.hpp"
#include "engine/ring_budget.hpp"
#include "plan/scheme.hpp"
#include "server/catalog.hpp"
#include "server/config.hpp"
#include "server/machine.hpp"
#include "sources/library.hpp"
#include "wire/blob.hpp"

namespace ringfeed::server {

/// A source, with the description that it was opened from.
struct OpenDataset {
  wire::Blob description;
  std::shared_ptr<const sources::Source> source;
  std::int64_t classes = 0;
};

/// What all loaders share. Every member is safe on any thread.
struct Resources {
  explicit Resources(const Config& config)
      : limits(config.limits),
        catalog(config.datasets),
        cache(static_cast<std::size_t>(config.cache.value_or(Bytes{usable_memory() / 10}))),
        library({limits.image_pixels, std::to_underlying(limits.chunk), limits.samples}, cache),
        rings({static_cast<std::size_t>(config.rings.memory.value_or(Bytes{usable_memory() / 4})), config.rings.slots,
               config.rings.lock}),
        pool(config.workers.value_or(usable_cpus(cpus_of(0)))) {}

  const LimitConfig limits;
  Catalog catalog;
  cache::Cache cache;
  sources::Library library;
  cache::Shared<OpenDataset> datasets;
  cache::Shared<plan::Scheme> schemes;
  cache::Shared<plan::Draft> drafts;
  cache::Shared<engine::Blank> blanks;
  engine::RingBudget rings;
  engine::Pool pool;
};

}  // namespace ringfeed::server
