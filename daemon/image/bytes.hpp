#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "ringfeed/error.hpp"

namespace ringfeed::image {

/// Part of a file. A string view, because file formats are full of names to compare and search for.
using Bytes = std::string_view;

inline Bytes as_bytes(const void* data, std::size_t size) { return {static_cast<const char*>(data), size}; }

inline const std::uint8_t* unsigned_data(Bytes bytes) { return reinterpret_cast<const std::uint8_t*>(bytes.data()); }

[[noreturn]] inline void throw_truncated() { throw DataError("the file is truncated"); }

/// The `size` bytes at `offset`, which the file must have.
inline Bytes part(Bytes bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw_truncated();
  return bytes.substr(offset, size);
}

/// The unsigned number of up to four bytes at `offset`, which the file must have.
inline std::uint32_t number(Bytes bytes, std::size_t offset, std::size_t size,
                            std::endian order = std::endian::little) {
  const std::uint8_t* digits = unsigned_data(part(bytes, offset, size));
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8 | digits[order == std::endian::big ? i : size - 1 - i];
  return value;
}

}  // namespace ringfeed::image
