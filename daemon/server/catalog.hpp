#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>

#include "sources/library.hpp"

namespace ringfeed::server {

/// The named datasets. Safe on any thread.
class Catalog {
 public:
  /// What one reading of the config file gave.
  struct Edition {
    std::int64_t number = 0;
    sources::NamedDatasets datasets;
  };

  explicit Catalog(sources::NamedDatasets datasets)
      : latest_(std::make_shared<const Edition>(0, std::move(datasets))) {}

  std::shared_ptr<const Edition> latest() const { return latest_; }

  /// Makes a new edition, unless the file has a fault. It tells the log and systemd, and may block. One call at a time.
  void reload(const std::filesystem::path& file);

 private:
  std::atomic<std::shared_ptr<const Edition>> latest_;
};

}  // namespace ringfeed::server
