#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "cache/cache.hpp"
#include "cache/shared.hpp"
#include "ringfeed/datasets.hpp"
#include "sources/chunk_pool.hpp"
#include "sources/folder.hpp"
#include "sources/shard_index.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

/// Opens datasets. Safe on any thread. Its calls read directories, and so may block.
class Library {
 public:
  Library(std::map<std::string, Dataset> named, std::int64_t max_pixels, cache::Cache& cache);

  /// Throws ArgumentError for a bad description, and DataError for bad files. Without `keep`, the source puts
  /// nothing that it decodes into the cache.
  std::shared_ptr<const Source> open(Dataset dataset, bool keep = true);

  /// From now on, nothing decoded earlier is used until its file is found unchanged. Call it when an epoch starts.
  void recheck_files() { ++chunks_.round; }

  /// Scans a folder, unless an earlier scan of it still holds.
  std::shared_ptr<const FileIndex> scan(const std::string& root);

 private:
  std::shared_ptr<const ShardIndex> index_of(const Shards& shards);

  const std::map<std::string, Dataset> named_;
  const std::int64_t max_pixels_;
  cache::Cache& cache_;
  cache::Shared<FileIndex> folders_;
  cache::Shared<ShardIndex> shards_;
  ChunkPool chunks_{cache_};
};

}  // namespace ringfeed::sources
