#include "image/huffman.hpp"

#include <algorithm>

namespace ringfeed::image {
namespace {

/// A code word, and the number of `size` bits that follows it.
struct Word {
  int length;
  int size;
  int advance;

  Word(int word_length, int symbol, bool dc) : length(word_length), size(symbol & 15) {
    constexpr int sixteen_zeros = 0xf0;
    advance = dc ? 1 : size > 0 || symbol == sixteen_zeros ? (symbol >> 4) + 1 : block_size;
  }

  Step step() const { return advance << step_bit_width | (length + size); }
};

/// Calls `visit(word, its bits)` for the words of up to `longest` bits, in order.
template <class Visit>
void for_each_word(const HuffmanTable& table, int longest, Visit visit) {
  for (int length = 1, index = 0; length <= longest; ++length) {
    for (const int end = index + table.code.counts[length]; index < end; ++index) {
      visit(Word(length, table.code.symbols[index], table.dc), index - table.offsets[length]);
    }
  }
}

/// Fills `out` for lookups by `bits` bits. `shorter[2^n]` begins the AC leaps for each smaller number n.
void fill_leaps(const HuffmanTable& first, int bits, const Step* shorter, Step* out) {
  Step* const end = out + (1 << bits);
  for_each_word(first, bits, [&](Word word, int /*code*/) {
    const Step step = word.step();
    const int left = bits - word.length - word.size;
    const int count = 1 << (bits - word.length);
    if (left <= 0 || word.advance == block_size) {
      std::fill_n(out, count, (step & step_bit_mask) <= longest_step ? step : 0);
    } else {
      const int span = 1 << left;
      for (int i = 0; i < span; ++i) {
        const Step leap = step + shorter[span + i];
        const bool fits =
            (leap & step_bit_mask) <= longest_step && (leap >> step_bit_width) % block_size <= Leaps::reach;
        out[i] = fits ? leap : step;
      }
      for (int done = span; done < count; done *= 2) std::copy_n(out, done, out + done);
    }
    out += count;
  });
  std::fill(out, end, 0);
}

}  // namespace

HuffmanTable::HuffmanTable(const HuffmanCode& definition, bool for_dc) : steps{}, code(definition), dc(for_dc) {
  for (int length = 1, index = 0, word = 0; length <= 16; ++length, word *= 2) {
    offsets[length] = index - word;
    index += code.counts[length];
    word += code.counts[length];
    ends[length] = word << (16 - length);
  }
  for_each_word(*this, lookup_bits, [&](Word word, int bits) {
    const int count = 1 << (lookup_bits - word.length);
    // The bias depends on the sign, which is the first bit behind the word.
    if ((word.size > 0 && count == 1) || (word.step() & step_bit_mask) > longest_step) return;
    const int first = bits * count;
    const int positive = -(bits << word.size);
    std::fill_n(&steps[first], count, word.step());
    std::fill_n(&biases[first], count / 2, positive - (1 << word.size) + 1);
    std::fill_n(&biases[first + count / 2], count - count / 2, positive);
  });
}

HuffmanTable::Symbol HuffmanTable::search(std::uint64_t bits) const {
  int length = 1;
  for (int i = 1; i <= 16; ++i) length += static_cast<std::uint32_t>(bits >> 48) >= ends[i];
  if (length > 16) return {Word(length, 0, dc).step(), 0};
  const Word word(length, code.symbols[static_cast<int>(bits >> (64 - length)) + offsets[length]], dc);
  const int mask = (1 << word.size) - 1;
  const int number = static_cast<int>(bits >> (64 - length - word.size)) & mask;
  return {word.step(), static_cast<std::int16_t>(number - (number <= mask / 2) * mask)};
}

Leaps::Leaps(const BlockCode& code) {
  Steps shorter;
  for (int bits = 1; bits < lookup_bits; ++bits) fill_leaps(code.ac, bits, shorter.data(), &shorter[1 << bits]);
  fill_leaps(code.ac, lookup_bits, shorter.data(), ac.data());
  fill_leaps(code.dc, lookup_bits, shorter.data(), dc.data());
}

}  // namespace ringfeed::image
