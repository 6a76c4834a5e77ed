#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sources/file.hpp"

namespace ringfeed::sources {

/// A regular file in a tar. Its bytes lie within the archive.
struct TarMember {
  std::string name;
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// Visits the regular files of a v7, ustar, GNU or pax archive in their order. Reads headers only.
/// Throws a DataError that gives the cause, without the path.
void for_each_member(const File& tar, const std::function<void(const TarMember&)>& visit);

/// A member's bytes, for one that is small by its nature.
std::string read_text(const File& tar, const TarMember& member);

}  // namespace ringfeed::sources
