#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace ringfeed::sources {

enum class Codec : std::uint8_t { gzip, zlib, zstd, blosc, bzip2, xz, crc32c };

/// Memory that starts out unset, and the part of it that matters.
struct Buffer {
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : memory(std::make_unique_for_overwrite<std::byte[]>(size)), capacity(size), bytes(memory.get(), size) {}

  std::unique_ptr<std::byte[]> memory;
  std::size_t capacity = 0;
  std::span<std::byte> bytes;
};

/// More than any encoder makes of so many bytes.
constexpr std::size_t encoded_bound(std::size_t bytes) { return bytes + bytes / 2 + (1 << 18); }

/// Undoes `codecs`, which are in the order of encoding. Throws DataError unless that gives exactly `size` bytes.
Buffer decode(std::span<const Codec> codecs, Buffer encoded, std::size_t size);

/// Fills `out` from the start of a gzip stream, as far as `encoded` reaches. Returns that number of bytes.
std::size_t gunzip_start(std::span<std::byte> encoded, std::span<std::byte> out);

/// Takes an unsigned number of `size` bytes off the front of `bytes`. Throws DataError if they are too few.
std::uint64_t take_number(std::span<std::byte>& bytes, std::size_t size, bool big_endian);

}  // namespace ringfeed::sources
