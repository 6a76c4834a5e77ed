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
#include "sources/limits.hpp"
#include "sources/shard_index.hpp"
#include "sources/source.hpp"

namespace ringfeed::sources {

using NamedDatasets = std::map<std::string, Dataset>;

struct Opening {
  const NamedDatasets* named = nullptr;
  bool keep = true;    ///< False: the source puts nothing that it decodes into the cache.
  bool whole = false;  ///< An image that bypasses the cache is decoded whole, whatever is cropped from it.
};

/// Opens datasets. Safe on any thread. Its calls read directories, and so may block.
class Library {
 public:
  Library(Limits limits, cache::Cache& cache) : limits_(limits), cache_(cache) {}

  /// Throws ArgumentError for a bad description, and DataError for bad files.
  std::shared_ptr<const Source> open(Dataset dataset, const Opening& how = {});

  /// From now on, nothing decoded earlier is used until its file is found unchanged. Call it when an epoch starts.
  void recheck_files() { ++chunks_.round; }

  /// Scans a folder, unless an earlier scan of it still holds.
  std::shared_ptr<const FileIndex> scan(const std::string& root);

 private:
  std::shared_ptr<const ShardIndex> index_of(const Shards& shards);

  const Limits limits_;
  cache::Cache& cache_;
  cache::Shared<FileIndex> folders_;
  cache::Shared<ShardIndex> shards_;
  ChunkPool chunks_{cache_, limits_};
};

}  // namespace ringfeed::sources
