#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "sources/file.hpp"
#include "sources/layout.hpp"

namespace ringfeed::sources {

/// A decoded chunk, or the index of a shard.
struct Chunk {
  Buffer data;  ///< Native elements in C order. Empty if the chunk was never written.
  Coords strides{};
  FileStamp stamp;  ///< Of the file that it came from.
};

/// The stamp of a file that is absent, as a chunk's may well be.
inline constexpr FileStamp absent_file{.settled = true};

// Chunks are numbered in C order. A shard's index has the complement of the number of the shard's first chunk.

/// The number of the index that a chunk of a sharded array is listed in.
std::int64_t index_of(const Layout& layout, std::int64_t number);
std::size_t index_bytes(const Layout& layout);
std::string file_of(const Layout& layout, std::int64_t number);

using FindIndex = std::function<std::shared_ptr<const Chunk>(std::int64_t number)>;

/// Reads and decodes. Throws a DataError that names the file.
Chunk load_chunk(const Layout& layout, std::int64_t number, const FindIndex& find_index);
/// Brings what `load_chunk` would read into the kernel's page cache. Throws DataError.
void warm_chunk(const Layout& layout, std::int64_t number, const FindIndex& find_index);

}  // namespace ringfeed::sources
