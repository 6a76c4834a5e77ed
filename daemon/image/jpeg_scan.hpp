#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "image/bytes.hpp"
#include "image/huffman.hpp"

namespace ringfeed::image {

/// Thrown for a scan that ends too soon, or whose restart markers are out of order. libjpeg has its own ways with
/// those.
struct IrregularScan {};

inline constexpr std::size_t max_mcu_blocks = 10;

/// What a sequential JPEG's header says of its one scan.
struct ScanLayout {
  struct Block {
    int component;
    int code;
  };

  int rows = 0;  ///< Of MCUs.
  int columns = 0;
  int interval = 0;              ///< MCUs from one restart marker to the next, or all of them.
  std::vector<Block> blocks;     ///< Of an MCU.
  std::vector<BlockCode> codes;  ///< No two alike.
};

/// A scan's data without stuffing and markers.
class ScanBits {
 public:
  static constexpr std::size_t max_bytes = std::size_t{1} << 28;
  static constexpr std::size_t padding = 64;  ///< Readable bytes behind the last.

  /// The bits between two markers.
  struct Segment {
    std::uint32_t begin;
    std::uint32_t end;
  };

  /// Reads `stuffed`, of at most `max_bytes`, up to the first marker that is not the next restart marker.
  explicit ScanBits(Bytes stuffed);

  const std::uint8_t* data() const { return data_.get(); }

  /// Throws IrregularScan if there is no such segment.
  Segment segment(std::size_t index) const {
    if (index + 1 >= bounds_.size()) throw IrregularScan{};
    return {bounds_[index], bounds_[index + 1]};
  }

 private:
  std::unique_ptr<std::uint8_t[]> data_;
  std::vector<std::uint32_t> bounds_{0};
};

/// At least 57 bits from `bit` on, the first one highest.
inline std::uint64_t peek_bits(const std::uint8_t* data, std::uint32_t bit) {
  std::uint64_t word = 0;
  std::memcpy(&word, data + bit / 8, sizeof word);
  return (std::endian::native == std::endian::big ? word : std::byteswap(word)) << bit % 8;
}

}  // namespace ringfeed::image
