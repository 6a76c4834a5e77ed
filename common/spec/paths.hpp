#pragma once

#include <filesystem>
#include <string>

#include "ringfeed/datasets.hpp"

namespace ringfeed::spec {

/// A pattern for Shards that matches `path` alone.
std::string literal_pattern(const std::string& path);

/// Makes paths absolute: "~/" is the home directory, and other relative paths start at `base`.
void anchor(std::string& path, const std::filesystem::path& base);
void anchor(Dataset& dataset, const std::filesystem::path& base);

}  // namespace ringfeed::spec
