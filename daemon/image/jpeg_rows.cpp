#include "image/jpeg_rows.hpp"

#include <algorithm>

#include "image/pixels.hpp"

namespace ringfeed::image {
namespace {

thread_local Scratch coefficient_memory;

}  // namespace

CoefficientRows::CoefficientRows(const ScanLayout& layout, const ScanBits& bits, const EntryPoints& points, Box box)
    : layout_(layout),
      bits_(bits),
      points_(points),
      box_(box),
      decoder_(layout),
      mcu_size_(layout.blocks.size() * block_size),
      point_(std::ranges::upper_bound(points.columns, box.left) - points.columns.begin() - 1),
      lead_(point_ < 0 ? layout.interval - 1 : box.left - points.columns[point_]) {
  const bool reaches = point_ < 0 || points.points.size() >= (box.top + box.extent.height) * points.columns.size();
  if (!reaches || lead_ < 0 || lead_ >= layout.columns) throw IrregularScan{};
  slot_size_ = (lead_ + box.extent.width) * mcu_size_;
  coefficients_ = coefficient_memory.array<std::int16_t>(std::size_t{slot_count} * slot_size_);
  lanes_.reserve(LockstepDecoder::max_lanes);
}

CoefficientRows::~CoefficientRows() { coefficient_memory.trim(); }

std::int16_t* CoefficientRows::next() {
  if (given_ == box_.extent.height) throw IrregularScan{};
  const int slot = given_ % slot_count;
  for (;;) {
    while (lanes_.size() < LockstepDecoder::max_lanes && begun_ < std::min(given_ + slot_count, box_.extent.height)) {
      lanes_.push_back(begin_row(begun_++));
    }
    if (rows_[slot].mcu == rows_[slot].end_mcu) break;
    decoder_.run(lanes_, coefficients_);
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
      const bool stopped = lane->out == lane->end_out || lane->bit >= lane->end_bit;
      lane = stopped && !resume(*lane) ? lanes_.erase(lane) : lane + 1;
    }
  }
  ++given_;
  return coefficients_ + std::size_t{slot_size_} * slot + std::size_t{mcu_size_} * lead_;
}

Lane CoefficientRows::begin_row(int y) {
  const int slot = y % slot_count;
  const int wanted = (box_.top + y) * layout_.columns + box_.left;
  Row& row = rows_[slot];
  row.mcu = std::max(wanted - lead_, wanted - wanted % layout_.interval);
  row.end_mcu = wanted + box_.extent.width;
  row.out = slot * slot_size_ + (lead_ - (wanted - row.mcu)) * mcu_size_;
  if (point_ >= 0) row.entry = points_.points[(box_.top + y) * points_.columns.size() + point_];
  std::fill_n(coefficients_ + row.out, (row.end_mcu - row.mcu) * mcu_size_, 0);
  return begin_run(row);
}

Lane CoefficientRows::begin_run(Row& row) const {
  const auto segment = bits_.segment(row.mcu / layout_.interval);
  const int passed = row.mcu % layout_.interval;
  if (passed == 0) row.entry = {segment.begin};
  row.end_bit = segment.end;
  const int count = std::min(row.end_mcu - row.mcu, layout_.interval - passed);
  Lane lane{.out = row.out, .end_out = row.out + count * mcu_size_};
  seek(lane, row.entry.bit, row.end_bit);
  return lane;
}

void CoefficientRows::seek(Lane& lane, std::uint32_t bit, std::uint32_t end) const {
  if (bit > end) throw IrregularScan{};
  lane.data = bits_.data() + bit / 8;
  lane.bit = bit % 8;
  lane.end_bit = std::min(lane.bit + (end - bit) + 1, Lane::max_end_bit);
}

bool CoefficientRows::resume(Lane& lane) {
  Row& row = rows_[(lane.end_out - 1) / slot_size_];
  seek(lane, static_cast<std::uint32_t>(lane.data - bits_.data()) * 8 + lane.bit, row.end_bit);
  if (lane.out < lane.end_out) return true;

  for (std::int16_t* block = coefficients_ + row.out; block != coefficients_ + lane.out; ++row.mcu) {
    for (const ScanLayout::Block& kind : layout_.blocks) {
      std::int16_t& dc = row.entry.dc[kind.component];
      *block = dc = static_cast<std::int16_t>(dc + *block);
      block += block_size;
    }
  }
  row.out = lane.out;
  if (row.mcu == row.end_mcu) return false;
  lane = begin_run(row);
  return true;
}

}  // namespace ringfeed::image
