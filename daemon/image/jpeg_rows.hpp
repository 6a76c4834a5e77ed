#pragma once

#include "image/entry_points.hpp"
#include "image/extent.hpp"
#include "image/lockstep.hpp"

namespace ringfeed::image {

/// Decodes a box of MCUs from the top down, with a lane on each of a few rows. It views all that it is given, and a
/// thread may have only one at a time. Wrong entry points give wrong coefficients or IrregularScan, and nothing worse.
class CoefficientRows {
 public:
  CoefficientRows(const ScanLayout& layout, const ScanBits& bits, const EntryPoints& points, Box box);
  CoefficientRows(const CoefficientRows&) = delete;
  CoefficientRows& operator=(const CoefficientRows&) = delete;
  ~CoefficientRows();

  /// The blocks of the next row, MCU by MCU, until the next call. Throws IrregularScan.
  std::int16_t* next();

 private:
  static constexpr int slot_count = LockstepDecoder::max_lanes + 2;

  /// One row's progress. It is decoded in runs, from each entry point or restart marker to the next.
  struct Row {
    int mcu = 0;  ///< Where the present run begins.
    int end_mcu = 0;
    std::uint32_t out = 0;  ///< Where that MCU goes.
    std::uint32_t end_bit = 0;
    EntryPoint entry;
  };

  Lane begin_row(int y);
  Lane begin_run(Row& row) const;
  void seek(Lane& lane, std::uint32_t bit, std::uint32_t end) const;

  /// Makes a lane that has stopped ready to go on. False if its row is complete.
  bool resume(Lane& lane);

  const ScanLayout& layout_;
  const ScanBits& bits_;
  const EntryPoints& points_;
  Box box_;
  LockstepDecoder decoder_;
  std::uint32_t mcu_size_;
  std::ptrdiff_t point_;  ///< Which of each row's entry points is the nearest, or -1 if there is none.
  int lead_;              ///< How many MCUs to the left of the box a row may have to begin.
  std::uint32_t slot_size_;
  std::int16_t* coefficients_;

  std::array<Row, slot_count> rows_;
  std::vector<Lane> lanes_;
  int begun_ = 0;
  int given_ = 0;
};

}  // namespace ringfeed::image
