#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ringfeed/error.hpp"
#include "wire/blob.hpp"

namespace ringfeed::fuzz {

using Seeds = std::vector<std::string>;

/// A parser under test. `run` may throw a ringfeed::Error. Any other exception is a finding.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  Seeds (*seeds)();
};

extern const Target messages, npy_idx, n5_zarr, tar, bmp_png, jpeg;

/// Valid inputs that ask for more elements or pixels than this are not carried out, since they only cost time.
inline constexpr std::size_t most_elements = 1 << 15;

/// Ends the run with a finding unless `holds`.
void check(bool holds, std::source_location where = std::source_location::current());

/// Whether `action` gets through without a ringfeed::Error.
template <class Action>
bool succeeds(Action action) try {
  action();
  return true;
} catch (const Error&) {
  return false;
}

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// A path that leads to a blob's bytes.
std::string path_of(const wire::Blob& blob);

/// The small files under RINGFEED_TEST_DATA whose names end in one of these ways.
std::vector<std::filesystem::path> public_files(std::initializer_list<std::string_view> endings);
std::string content_of(const std::filesystem::path& path);

}  // namespace ringfeed::fuzz
