#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/library.hpp"

namespace ringfeed::server {

/// A size in bytes.
enum class Bytes : std::size_t {};
/// A group of the system's users.
enum class GroupId : std::uint32_t {};
enum class LogLevel { debug, info, warning, error };

inline constexpr int max_workers = 4096;

struct RingConfig {
  std::optional<Bytes> memory;
  std::optional<int> slots;
  bool lock = true;
};

struct LimitConfig {
  Bytes message{std::size_t{4} << 30};
  std::int64_t image_pixels = sources::Limits().image_pixels;
  Bytes chunk{sources::Limits().chunk_bytes};
  std::int64_t samples = sources::Limits().samples;
  int connections = 1024;
};

struct AccessConfig {
  std::vector<GroupId> groups;
};

/// The daemon's settings. What is left unset follows the machine.
struct Config {
  std::string socket;
  std::optional<int> workers;
  std::optional<Bytes> cache;
  LogLevel log_level = LogLevel::info;
  RingConfig rings;
  LimitConfig limits;
  AccessConfig access;
  sources::NamedDatasets datasets;
  std::filesystem::path file;  ///< Where all this was read from, if anywhere.
};

/// Throws an ArgumentError that begins with the file and line.
Config load_config(const std::filesystem::path& file);

/// Reads what a dataset's `transform` key may hold. Throws an ArgumentError that begins with `origin`.
std::vector<Transform> parse_transform(const std::string& origin, const std::string& yaml);

/// Reads "4096", "512M", "1.5 GiB" or "8GB". Throws ArgumentError.
Bytes parse_bytes(std::string_view text);

}  // namespace ringfeed::server
