#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sources/tar.hpp"

namespace ringfeed::sources {

/// Where the samples of one WebDataset tar lie, for as long as the file has this stamp.
struct Shard {
  std::string path;
  FileStamp stamp;
  std::vector<TarMember> images;
  std::vector<std::int64_t> labels;
  std::string fingerprint;  ///< Of the samples' keys and labels.
};

/// The tars that a list of patterns names, in its order.
struct ShardIndex {
  std::vector<std::string> patterns;
  std::vector<std::shared_ptr<const Shard>> shards;

  /// Whether indexing anew would give the same.
  bool is_current() const;
  std::size_t bytes() const;
};

/// Throws a DataError that names the file.
Shard read_shard(const std::string& path);

// These first wait, for about two seconds at most, until a file that was just written has a stamp that can tell it
// from its next version.

Shard index_shard(const std::string& path);
ShardIndex index_shards(const std::vector<std::string>& patterns);

}  // namespace ringfeed::sources
