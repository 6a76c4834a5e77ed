#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "ringfeed/datasets.hpp"
#include "sources/file.hpp"

namespace ringfeed::sources {

/// Labelled files, and the directories that were read to find them.
struct FileIndex {
  Listing listing;
  std::vector<std::pair<std::string, FileStamp>> directories;

  /// Whether a new scan would find the same files.
  bool is_current() const;
  std::size_t bytes() const;
};

/// Lists the images under `root` in torchvision's order. Unlike torchvision it skips hidden entries, enters no
/// directory twice within a class, and keeps the number of an empty class. Throws DataError.
FileIndex scan_folder(const std::string& root);

}  // namespace ringfeed::sources
