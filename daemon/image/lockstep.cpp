// The lanes take turns, a step each, with no branch that depends on the data but for rare long symbols. A lane lives in
// two registers: its next bits, and a word that packs its output position, its state and its bit, from high to low.

#include "image/lockstep.hpp"

#include <algorithm>
#include <utility>

// Highway only picks between plain code and code with BMI2's shifts, which comes with its AVX2 target.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/lockstep.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfeed::image::HWY_NAMESPACE {
namespace {

constexpr int steps_per_refill = 56 / longest_step;

HWY_INLINE std::uint32_t bit_of(std::uint64_t packed) { return packed & step_bit_mask; }
HWY_INLINE std::size_t state_of(std::uint64_t packed) { return static_cast<std::uint32_t>(packed) >> step_bit_width; }
HWY_INLINE std::size_t out_of(std::uint64_t packed) { return packed >> 32; }

HWY_INLINE std::size_t cell_of(const States<HuffmanTable>& states, std::uint64_t packed) {
  return out_of(packed) + states.cells[state_of(packed)];
}

/// Moves a lane that has ended a block on to the next. When skipping, the last bit noted for a block is its end.
template <class Table, class Out>
HWY_INLINE std::uint64_t settle(const States<Table>& states, std::uint64_t packed, Out* out) {
  if constexpr (std::is_same_v<Table, Steps>) out[out_of(packed)] = static_cast<Out>(packed);
  return packed + states.carries[state_of(packed)];
}

struct Cursor {
  std::uint64_t packed;
  std::uint64_t packed_end;
  const std::uint8_t* data;
  std::uint32_t end_bit;
};

/// Takes steps that can be looked up. Returns the lane that has met another kind, or `Count` if one has come to its
/// end.
template <std::size_t Count, class Table, class Out>
HWY_NOINLINE std::size_t run_quickly(const States<Table>& states, Cursor* cursors, Out* out) {
  constexpr bool decodes = std::is_same_v<Table, HuffmanTable>;
  std::uint64_t packed[Count];
  std::uint64_t bits[Count];
  Cursor given[Count];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Count; ++i) {
    given[i] = cursors[i];
    packed[i] = cursors[i].packed;
  }
  const auto stop = [&](std::size_t lane) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) cursors[i].packed = packed[i];
    return lane;
  };

  for (;;) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) {
      if (HWY_UNLIKELY(bit_of(packed[i]) >= given[i].end_bit)) return stop(Count);
      bits[i] = peek_bits(given[i].data, bit_of(packed[i]));
    }
#pragma GCC unroll 8
    for (int turn = 0; turn < steps_per_refill; ++turn) {
      // All lanes load before any stores. Where a load may not overtake a store whose address is still unknown, as in
      // many virtual machines, each lane would otherwise wait for the one before it.
      [[maybe_unused]] std::size_t cells[Count];
      [[maybe_unused]] std::int16_t values[Count];
      const auto store = [&](std::size_t lanes) __attribute__((always_inline)) {
        if constexpr (decodes) {
#pragma GCC unroll 8
          for (std::size_t i = 0; i < lanes; ++i) out[cells[i]] = values[i];
        }
      };
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) {
        const Table& table = *states.tables[state_of(packed[i])];
        packed[i] = settle(states, packed[i], out);
        Step step = 0;
        if constexpr (decodes) {
          if (HWY_UNLIKELY(packed[i] >= given[i].packed_end)) return store(i), stop(Count);
          step = table.steps[bits[i] >> (64 - lookup_bits)];
        } else {
          step = table[bits[i] >> (64 - lookup_bits)];
        }
        if (HWY_UNLIKELY(step == 0)) return store(i), stop(i);
        packed[i] += step;
        if constexpr (decodes) {
          cells[i] = cell_of(states, packed[i]);
          values[i] = table.value(bits[i], step);
        }
        bits[i] <<= step & 63;
      }
      store(Count);
    }
  }
}

template <std::size_t Count, class Table, class Out>
void run_lanes(const States<Table>& states, std::span<Lane> lanes, Out* out) {
  if constexpr (Count > 1) {
    if (lanes.size() < Count) return run_lanes<Count - 1>(states, lanes, out);
  }
  Cursor cursors[Count];
  for (std::size_t i = 0; i < Count; ++i) {
    const Lane& lane = lanes[i];
    cursors[i] = {std::uint64_t{lane.out} << 32 | lane.state << step_bit_width | lane.bit,
                  std::uint64_t{lane.end_out} << 32, lane.data, lane.end_bit};
  }
  for (std::size_t stuck = 0; (stuck = run_quickly<Count>(states, cursors, out)) < Count;) {
    std::uint64_t& packed = cursors[stuck].packed;
    const auto symbol = states.codes[state_of(packed)]->search(peek_bits(cursors[stuck].data, bit_of(packed)));
    packed += symbol.step;
    if constexpr (std::is_same_v<Table, HuffmanTable>) out[cell_of(states, packed)] = symbol.value;
  }
  for (std::size_t i = 0; i < Count; ++i) {
    const std::uint64_t packed = settle(states, cursors[i].packed, out);
    lanes[i].bit = bit_of(packed);
    lanes[i].state = state_of(packed);
    lanes[i].out = out_of(packed);
  }
}

void decode_lanes(const States<HuffmanTable>& states, std::span<Lane> lanes, std::int16_t* coefficients) {
  run_lanes<LockstepDecoder::max_lanes>(states, lanes, coefficients);
}

void skip_lanes(const States<Steps>& states, std::span<Lane> lanes, std::uint32_t* ends) {
  run_lanes<LockstepSkipper::max_lanes>(states, lanes, ends);
}

}  // namespace
}  // namespace ringfeed::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfeed::image {
namespace {

/// A block's cells in the order of the stream: to and fro along the diagonals (T.81, figure 5).
constexpr auto zigzag = [] {
  std::array<std::uint8_t, block_size> cells{};
  for (int diagonal = 0, place = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(diagonal - 7, 0); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      cells[place++] = 8 * row + diagonal - row;
    }
  }
  return cells;
}();

std::size_t period_of(const ScanLayout& layout) {
  const auto& blocks = layout.blocks;
  for (std::size_t period = 1;; ++period) {
    bool repeats = blocks.size() % period == 0;
    for (std::size_t i = period; i < blocks.size(); ++i) repeats &= blocks[i].code == blocks[i - period].code;
    if (repeats) return period;
  }
}

/// `table_at(code, place)` is the table to look up. A block takes `stride` elements of the output.
template <class Table, class TableAt>
void fill_states(States<Table>& states, const ScanLayout& layout, std::uint64_t stride, TableAt table_at) {
  const std::size_t period = period_of(layout);
  for (std::size_t block = 0; block < period; ++block) {
    const std::size_t first = block * states.per_block;
    const int code = layout.blocks[block].code;
    for (int place = 0; place < block_size; ++place) {
      states.tables[first + place] = table_at(code, place);
      states.codes[first + place] = place == 0 ? &layout.codes[code].dc : &layout.codes[code].ac;
      states.carries[first + place] = 0;
      states.cells[first + place + 1] = zigzag[place];
    }
    const std::size_t next = (block + 1) % period;
    const Table* const next_table = table_at(layout.blocks[next].code, 0);
    for (std::size_t state = first + block_size; state < first + states.per_block; ++state) {
      states.tables[state] = next_table;
      states.carries[state] = (stride << 32) + ((next * states.per_block - state) << step_bit_width);
      // An end of block writes its zero here. So does libjpeg with a coefficient that lies beyond its block.
      states.cells[state] = block_size - 1;
    }
  }
}

}  // namespace

HWY_EXPORT(decode_lanes);
HWY_EXPORT(skip_lanes);

LockstepDecoder::LockstepDecoder(const ScanLayout& layout) {
  fill_states(states_, layout, block_size,
              [&](int code, int place) { return place == 0 ? &layout.codes[code].dc : &layout.codes[code].ac; });
}

void LockstepDecoder::run(std::span<Lane> lanes, std::int16_t* coefficients) const {
  HWY_DYNAMIC_DISPATCH(decode_lanes)(states_, lanes, coefficients);
}

LockstepSkipper::LockstepSkipper(const ScanLayout& layout)
    : period_(period_of(layout)), leaps_(layout.codes.begin(), layout.codes.end()) {
  fill_states(states_, layout, 1, [&](int code, int place) {
    if (place == 0) return &std::as_const(leaps_[code].dc);
    return place + Leaps::reach < block_size ? &leaps_[code].ac : &layout.codes[code].ac.steps;
  });
}

void LockstepSkipper::run(std::span<Lane> lanes, std::uint32_t* ends) const {
  HWY_DYNAMIC_DISPATCH(skip_lanes)(states_, lanes, ends);
}

}  // namespace ringfeed::image
#endif
