#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "ringfeed/datasets.hpp"

namespace ringfeed::spec {

/// By its suffix, whether torchvision's ImageFolder lists a file, and whether the daemon then decodes it.
enum class Format : std::uint8_t { unlisted, decoded, undecoded };
Format format_of(const char* path);

/// A pattern for Shards that matches `path` alone.
std::string literal_pattern(const std::string& path);

/// Makes paths absolute: "~/" is the home directory, and other relative paths start at `base`.
void anchor(std::string& path, const std::filesystem::path& base);
void anchor(Dataset& dataset, const std::filesystem::path& base);

}  // namespace ringfeed::spec
