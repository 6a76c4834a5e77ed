#pragma once

#include <cstdint>
#include <span>

#include "image/jpeg_scan.hpp"

namespace ringfeed::image {

/// One reader of a scan. Each symbol has to wait for the one before it, so a core is only kept busy by several.
struct Lane {
  static constexpr std::uint32_t max_end_bit = step_bit_mask / 2;

  const std::uint8_t* data = nullptr;
  std::uint32_t bit = 0;
  std::uint32_t end_bit = 0;  ///< At most `max_end_bit`. The lane reads up to `ScanBits::padding` bytes beyond it.
  std::uint32_t state = 0;    ///< 0 at the start of an MCU.
  std::uint32_t out = 0;      ///< Where in the output its present block goes.
  std::uint32_t end_out = 0;  ///< Only for decoding.
};

/// What to do in each state, which is a block of the MCU and a place in that block. Places from 64 on, where steps
/// that end a block lead, stand for the start of the next block.
template <class Table>
struct States {
  static constexpr std::size_t per_block = std::size_t{2} * block_size;
  static constexpr std::size_t count = max_mcu_blocks * per_block;

  std::array<const Table*, count> tables;
  std::array<std::uint64_t, count> carries;  ///< Added to a packed lane, moves it from a block's end to the next.
  std::array<std::uint8_t, count> cells;     ///< Of the coefficient that leads to this state, in natural order.
  std::array<const HuffmanTable*, count> codes;
};

/// Decodes coefficients. It views the layout.
class LockstepDecoder {
 public:
  static constexpr std::size_t max_lanes = 5;

  explicit LockstepDecoder(const ScanLayout& layout);

  /// Runs until one lane has come to its `end_out` or `end_bit`. Blocks must be zero beforehand, and get their DC
  /// coefficient as a difference.
  void run(std::span<Lane> lanes, std::int16_t* coefficients) const;

 private:
  States<HuffmanTable> states_;
};

/// Only finds where blocks end. It views the layout.
class LockstepSkipper {
 public:
  static constexpr std::size_t max_lanes = 6;
  static constexpr std::size_t overrun = 8;  ///< More than the blocks that a lane can pass beyond its `end_bit`.

  explicit LockstepSkipper(const ScanLayout& layout);

  /// After how many blocks the codes repeat.
  std::size_t period() const { return period_; }

  /// Runs until one lane has come to its `end_bit`. Writes the end of each block, under `step_bit_mask`, and uses
  /// the element behind a lane's last as well.
  void run(std::span<Lane> lanes, std::uint32_t* ends) const;

 private:
  std::size_t period_;
  std::vector<Leaps> leaps_;
  States<Steps> states_;
};

}  // namespace ringfeed::image
