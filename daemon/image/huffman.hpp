#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace ringfeed::image {

/// A Huffman code as a JPEG defines it (T.81, annex C), which libjpeg has found valid.
struct HuffmanCode {
  std::array<std::uint8_t, 17> counts{};  ///< Of the code words of each length.
  std::array<std::uint8_t, 256> symbols{};

  bool operator==(const HuffmanCode&) const = default;
};

/// What reading a symbol and its number does, packed so that one addition does it all. The low part is the bits that
/// it takes, and the high part how far it moves along its block, where 64 or more ends any block.
using Step = std::uint32_t;
inline constexpr int step_bit_width = 21;
inline constexpr Step step_bit_mask = (Step{1} << step_bit_width) - 1;

inline constexpr int block_size = 64;
inline constexpr int lookup_bits = 11;
inline constexpr Step longest_step = 18;  ///< In bits, among the steps that are looked up.

/// By the next `lookup_bits` of the stream. Zero where they do not settle it.
using Steps = std::array<Step, std::size_t{1} << lookup_bits>;

struct HuffmanTable {
  struct Symbol {
    Step step;
    std::int16_t value;
  };

  HuffmanTable(const HuffmanCode& definition, bool for_dc);

  /// The symbol at the top of `bits`. As in libjpeg, a word that is not in the code is 17 bits of symbol 0.
  Symbol search(std::uint64_t bits) const;

  /// The number of the symbol at the top of `bits`, whose step is not zero.
  std::int16_t value(std::uint64_t bits, Step step) const {
    return static_cast<std::int16_t>((bits >> (-step & 63)) + biases[bits >> (64 - lookup_bits)]);
  }

  Steps steps;
  std::array<std::int16_t, std::size_t{1} << lookup_bits> biases;  ///< A number, less all the bits of its step.
  HuffmanCode code;
  bool dc;
  std::array<std::uint32_t, 17> ends;  ///< Where the words of each length end, when padded to 16 bits.
  std::array<int, 17> offsets;         ///< From a word of each length to its place among the symbols.
};

/// The tables of one kind of block.
struct BlockCode {
  BlockCode(const HuffmanCode& for_dc, const HuffmanCode& for_ac) : dc(for_dc, true), ac(for_ac, false) {}

  HuffmanTable dc;
  HuffmanTable ac;
};

/// Steps over several symbols at once, for skipping.
struct Leaps {
  /// How many coefficients a leap passes at most. It may not be taken where a block could end before its last symbol.
  static constexpr int reach = 12;

  explicit Leaps(const BlockCode& code);

  Steps dc;
  Steps ac;
};

}  // namespace ringfeed::image
