#pragma once

#include <cstdint>
#include <vector>

#include "image/taps.hpp"

namespace ringfeed::image {

/// Cached images come from main memory, and a crop's rows are too short for the CPU to see the pattern.
inline constexpr int prefetched_rows = 4;
inline void prefetch(const std::uint8_t* pixel) { __builtin_prefetch(pixel, 0, 2); }

#ifdef __x86_64__
/// Filters rows across with AVX-512, whose shuffles can fetch a tap for 16 results at once. Only on such a CPU.
class WideFilter {
 public:
  static constexpr std::size_t group_size = 16;

  /// The results get `places` binary places.
  WideFilter(const Taps& taps, int places);

  /// False where the results of a group lie too far apart in the input.
  bool usable() const { return windows_ <= 2; }

  /// Fills three planes of whole groups. Each cell gets a value from `even_row` and above it one from `odd_row`.
  void operator()(const std::uint8_t* even_row, const std::uint8_t* odd_row, std::int32_t* cells) const;

 private:
  /// A window is 32 pixels of the input. One serves a whole group, or two serve a half each.
  struct Group {
    std::array<std::uint16_t, 2 * group_size> picks;  ///< Where in its window each result's first two taps begin.
    std::array<std::size_t, 2> offsets;               ///< Of the windows, in bytes.
  };

  template <int Windows>
  [[gnu::target("avx512bw")]] void filter(const std::uint8_t* even_row, const std::uint8_t* odd_row,
                                          std::int32_t* cells) const;

  int places_;
  int shift_;
  int pairs_;  ///< Of taps.
  int windows_ = 1;
  std::vector<Group> groups_;
  std::vector<std::int16_t> weights_;  ///< By group, then by pair, then by result.
};
#endif

}  // namespace ringfeed::image
