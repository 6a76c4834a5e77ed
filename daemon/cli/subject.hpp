#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "ringfeed/loader.hpp"

namespace ringfeed::cli {

/// The dataset that a command line names. The daemon reads it, so a command can do only what a trainer could.
struct Subject {
  /// Images that have no transform of their own, or from the command line, get `steps`.
  Subject(const std::string& socket, const Target& target, const std::vector<Transform>& steps);

  /// Its name, or else its number.
  std::string class_of(std::int64_t label) const;

  /// For a loader of this process alone that gives one sample at a time, fresh from its file.
  Options options;
  std::int64_t size = 0;
  Listing listing;  ///< Without paths, and without what the dataset does not have.
};

}  // namespace ringfeed::cli
