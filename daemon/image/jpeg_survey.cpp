// A stretch of the scan is cut into parts, and a lane starts on each as if an MCU began there. All but the first are
// wrong, yet a Huffman stream soon leads a reader that is out of step back in. Once the true reader ends a block at
// the same bit as the next lane did, and with the same codes to come, all that this lane found afterwards is true.

#include "image/jpeg_survey.hpp"

#include <algorithm>

#include "image/lockstep.hpp"
#include "image/pixels.hpp"

namespace ringfeed::image {
namespace {

class Surveyor {
 public:
  Surveyor(const ScanLayout& layout, const ScanBits& bits, EntryPoints& found)
      : layout_(layout), bits_(bits), found_(found), skipper_(layout) {}

  /// Passes the first `count` MCUs behind a restart marker.
  void pass_segment(int index, int count) {
    const auto [begin, end] = bits_.segment(index);
    const int first = index * layout_.interval;
    const int last = std::min(first + layout_.interval, layout_.rows * layout_.columns);
    here_ = {begin};
    mcu_ = first;
    end_mcu_ = first + count;
    block_ = 0;
    while (mcu_ < end_mcu_) {
      const std::uint32_t before = here_.bit;
      // A guess, which must at least cover a block.
      const std::uint64_t share = std::uint64_t{end - here_.bit} * (end_mcu_ - mcu_) / (last - mcu_);
      const std::uint32_t length =
          std::min<std::uint64_t>({share + share / 32 + part_bits, end - here_.bit, max_stretch});
      pass_stretch(length);
      if (here_.bit == before || here_.bit > end) throw IrregularScan{};
    }
  }

 private:
  static constexpr std::uint32_t part_bits = 4096;  ///< Less is not worth a lane.
  static constexpr std::uint32_t chase_bits = 256;
  static constexpr std::uint32_t max_stretch = Lane::max_end_bit - 8;

  /// The room for the ends of blocks in this many bits. A block takes at least two.
  static std::uint32_t room_for(std::uint32_t bits) { return bits / 2 + LockstepSkipper::overrun; }

  void pass_stretch(std::uint32_t length) {
    const std::uint32_t count = std::clamp<std::uint32_t>(length / part_bits, 1, LockstepSkipper::max_lanes);
    const std::uint32_t room = room_for(length / count + 1);
    thread_local Scratch memory;
    ends_ = memory.array<std::uint32_t>(std::size_t{count} * room);
    origin_ = here_.bit / 8 * 8;

    std::array<Lane, LockstepSkipper::max_lanes> lanes;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t first = here_.bit - origin_;
      lanes[i] = {bits_.data() + origin_ / 8, first + length * i / count, first + length * (i + 1) / count, 0,
                  i * room};
    }
    lanes[0].state = block_ % skipper_.period() * States<Steps>::per_block;
    auto running = lanes;
    for (std::size_t left = count; left > 0;) {
      skipper_.run({running.data(), left}, ends_);
      for (std::size_t i = left; i-- > 0;) {
        if (running[i].bit < running[i].end_bit) continue;
        lanes[running[i].out / room] = running[i];
        running[i] = running[--left];
      }
    }

    Lane truth = lanes[0];
    take(0, truth.out);
    for (std::uint32_t i = 1; i < count && mcu_ < end_mcu_; ++i) truth = chase(truth, lanes[i], i * room);
  }

  /// Runs the true reader until it meets `guess`, whose ends begin at `first`. Returns the reader to go on with.
  Lane chase(Lane truth, const Lane& guess, std::uint32_t first) {
    for (std::uint32_t next = first; truth.bit < guess.end_bit && mcu_ < end_mcu_;) {
      truth.end_bit = std::min(truth.bit + chase_bits, guess.end_bit);
      truth.out = 0;
      skipper_.run({&truth, 1}, ends_);
      take(0, truth.out);
      while (next < guess.out && end_at(next) < here_.bit) ++next;
      if (next < guess.out && end_at(next) == here_.bit &&
          (next + 1 - first) % skipper_.period() == block_ % skipper_.period()) {
        take(next + 1, guess.out);
        return guess;
      }
    }
    return truth;
  }

  std::uint32_t end_at(std::uint32_t index) const { return origin_ + (ends_[index] & step_bit_mask); }

  /// Moves on over blocks whose true ends are known.
  void take(std::uint32_t begin, std::uint32_t end) {
    for (std::uint32_t i = begin; i < end && mcu_ < end_mcu_; ++i) {
      if (block_ == 0 && mcu_ == wanted_mcu_) keep_point();
      const auto [component, code] = layout_.blocks[block_];
      const HuffmanTable& table = layout_.codes[code].dc;
      const std::uint64_t bits = peek_bits(bits_.data(), here_.bit);
      const Step step = table.steps[bits >> (64 - lookup_bits)];
      std::int16_t& dc = here_.dc[component];
      dc = static_cast<std::int16_t>(dc + (step != 0 ? table.value(bits, step) : table.search(bits).value));
      here_.bit = end_at(i);
      if (++block_ == layout_.blocks.size()) {
        block_ = 0;
        ++mcu_;
      }
    }
  }

  void keep_point() {
    found_.points.push_back(here_);
    const std::size_t count = found_.points.size();
    const std::size_t per_row = found_.columns.size();
    wanted_mcu_ = static_cast<int>(count / per_row) * layout_.columns + found_.columns[count % per_row];
  }

  const ScanLayout& layout_;
  const ScanBits& bits_;
  EntryPoints& found_;
  LockstepSkipper skipper_;
  int wanted_mcu_ = found_.columns.front();

  // The first block that has not been taken.
  EntryPoint here_;
  int mcu_ = 0;
  std::size_t block_ = 0;
  int end_mcu_ = 0;

  // The present stretch.
  std::uint32_t origin_ = 0;
  std::uint32_t* ends_ = nullptr;
};

}  // namespace

EntryPoints survey(const ScanLayout& layout, const ScanBits& bits, int rows, std::vector<int> columns) {
  EntryPoints found{.columns = std::move(columns)};
  found.points.reserve(rows * found.columns.size());
  const int count = (rows - 1) * layout.columns + found.columns.back() + 1;
  const auto surveyor = std::make_unique<Surveyor>(layout, bits, found);
  for (int index = 0; index * layout.interval < count; ++index) {
    surveyor->pass_segment(index, std::min(layout.interval, count - index * layout.interval));
  }
  return found;
}

}  // namespace ringfeed::image
