#include "client/setup.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "ringfeed/error.hpp"
#include "spec/encoding.hpp"
#include "spec/paths.hpp"
#include "spec/rules.hpp"
#include "wire/crash_log.hpp"

namespace ringfeed::client {
namespace {

namespace fs = std::filesystem;

/// A few show whether the daemon sees the same file systems.
constexpr std::size_t max_witnesses = 16;

wire::Witness witness(const std::string& directory) {
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0) {
    throw DataError(fmt::format("cannot read {}: {}", directory, std::generic_category().message(errno)));
  }
  return {directory, status.st_dev, status.st_ino};
}

/// An array that is written anew gets a new inode, which its directory does not.
wire::Witness witness_above(const fs::path& array) {
  return witness((array.has_filename() ? array : array.parent_path()).parent_path());
}

}  // namespace

void describe_dataset(Dataset dataset, wire::Prepare& request) {
  spec::validate(dataset);
  std::error_code missing;
  spec::anchor(dataset, fs::current_path(missing));
  std::vector<wire::Witness> witnesses;
  const auto witness_first = [&](const std::vector<std::string>& paths) {
    // A listed file that is missing is one bad sample, not a bad dataset, and a pattern's folder may have wildcards.
    const auto directory = paths.empty() ? fs::path() : fs::path(paths.front()).parent_path();
    if (fs::exists(directory, missing)) witnesses.push_back(witness(directory));
  };
  spec::any_part(dataset, [&](const Dataset& part) {
    if (const auto* folder = std::get_if<ImageFolder>(&part)) witnesses.push_back(witness(folder->root));
    if (const auto* images = std::get_if<Images>(&part)) witness_first(images->paths);
    if (const auto* shards = std::get_if<Shards>(&part)) witness_first(shards->pattern);
    if (const auto* arrays = std::get_if<Arrays>(&part)) witnesses.push_back(witness_above(arrays->paths.front()));
    if (const auto* patches = std::get_if<Patches>(&part)) witnesses.push_back(witness_above(patches->paths.front()));
    return witnesses.size() == max_witnesses;
  });
  request.crash_log = wire::create_crash_log();
  request.dataset = wire::Blob::copy_of(spec::serialize(dataset));
  request.witnesses = std::move(witnesses);
}

}  // namespace ringfeed::client
