#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ringfeed/dtype.hpp"
#include "sources/boxes.hpp"
#include "sources/codecs.hpp"

namespace ringfeed::sources {

inline constexpr std::size_t max_chunk_bytes = std::size_t{1} << 30;

/// How Zarr v3 packs many chunks into one file.
struct Sharding {
  Coords chunks{};  ///< In one shard.
  bool index_at_start = false;
  bool index_big_endian = false;
  std::vector<Codec> index_codecs;  ///< Checksums only, since the index must have a known size.
};

/// Where an array's elements lie, and how they are encoded. Every format is read as a grid of chunks.
struct Layout {
  enum class Format : std::uint8_t { flat, zarr, n5 };  ///< Flat: .npy and IDX, which are one file.

  Format format = Format::flat;
  std::string path;
  std::string metadata;  ///< What all the rest was parsed from.

  std::size_t axes = 0;
  Coords shape{};
  Coords chunk{};
  Coords order = c_order;  ///< The axes of stored data, from the slowest to the fastest.
  DType dtype = DType::uint8;
  bool big_endian = false;
  std::array<std::byte, 16> fill{};  ///< The element that missing chunks are full of.
  std::vector<Codec> codecs;         ///< In the order of encoding.

  std::vector<std::byte> header;  ///< Of a flat file.
  std::string key_prefix;         ///< A chunk's file name is this, then its coordinates.
  char separator = '/';
  std::optional<Sharding> sharding;

  std::size_t bytes_in(const Coords& extent) const {
    return static_cast<std::size_t>(volume(axes, extent)) * size_of(dtype);
  }
  /// Whether the elements lie in one file as they are, so that any of them can be read alone.
  bool is_plain() const { return format == Format::flat && codecs.empty(); }
  /// How many chunks there are along each axis.
  Coords grid() const;

  // For the parsers. Each refuses what would make later arithmetic or allocations unsafe.

  /// Takes a type such as "<f4", in numpy's notation.
  void set_dtype(std::string_view notation);
  void set_shape(std::span<const std::int64_t> extents);
  /// Comes after the shape and the dtype.
  void set_chunk(std::span<const std::int64_t> extents);
  void set_fortran_order();
};

/// `extents`, if they are `axes` numbers above zero whose product is at most `limit`. Else a DataError about `what`.
Coords checked_extents(std::string_view what, std::span<const std::int64_t> extents, std::size_t axes,
                       std::size_t limit);

/// Reads the metadata at `path`, in whichever format it is. A flat file of up to `cached_bytes` gets large chunks,
/// since they will be used again. Throws DataError or UnsupportedError, without the path.
Layout read_layout(const std::string& path, std::size_t cached_bytes);

// The parts of `read_layout`: for .npy and IDX, and for Zarr and N5.
Layout read_flat_layout(const std::string& path, std::size_t cached_bytes);
Layout read_directory_layout(const std::string& path);

}  // namespace ringfeed::sources
