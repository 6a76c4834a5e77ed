#pragma once

// A ring is one memfd: a RingHeader, a SlotHeader per slot, then the slots' data, each starting on a page.
//
// Crash invariant: the ring holds no lock, pointer or size that the daemon reads back. All that it reads is
// `SlotHeader::state`, the semaphores and the tally, where any value is safe. So either side may die at any moment, and
// a client that overwrites the ring harms only itself.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "ringfeed/dtype.hpp"
#include "wire/failure.hpp"
#include "wire/fd.hpp"
#include "wire/semaphore.hpp"

namespace ringfeed::wire {

inline constexpr std::size_t max_fields = 32;
inline constexpr std::size_t max_axes = 8;

/// What the trainer has done while this ring was its latest. Only the client writes it, and the daemon only shows it.
struct alignas(64) Tally {
  std::atomic<std::uint64_t> batches;
  std::atomic<std::uint64_t> samples;
  std::atomic<std::uint64_t> skipped;
  std::atomic<std::uint64_t> wait_ns;
  std::atomic<std::uint64_t> sync_ns;
};

struct RingHeader {
  Semaphore filled;  ///< Posted by the daemon for each slot that it has filled.
  Semaphore freed;   ///< Posted by the client for each slot that it has given back.
  std::atomic<std::uint32_t> closed;
  Tally tally;
};

/// The daemon moves a slot from `free` as far as `filled`. The client moves it on to `taken`, and back to `free`.
enum class SlotState : std::uint32_t { free, filling, filled, taken };

enum class SlotContent : std::uint32_t {
  batch,
  failure,   ///< The data is the message.
  overflow,  ///< The batch needs a ring with larger slots, which a new Start makes.
};

struct FieldHeader {
  DType dtype;
  bool channels_last;
  std::uint32_t axes;
  std::array<std::int64_t, max_axes> shape;
  std::uint64_t offset;  ///< From the start of the slot's data.
};

/// What a filled slot holds. Only the daemon writes it.
struct SlotLabel {
  std::uint64_t run;
  std::int64_t step;
  std::uint64_t seed;
  SlotContent content;
  FailureKind failure_kind;
  std::uint32_t message_bytes;
  std::uint32_t skipped;
  bool ragged;  ///< The fields are a flat array and its table.
  std::uint32_t field_count;
  std::array<FieldHeader, max_fields> fields;  ///< The last one holds the samples' indices.
};

struct alignas(64) SlotHeader {
  std::atomic<SlotState> state;
  SlotLabel label;
};

/// One process's mapping of a ring. Copies share it, and the last one unmaps it.
class Ring {
 public:
  /// A memfd of this shape, with all its pages allocated.
  static Fd allocate(std::uint32_t slots, std::size_t slot_bytes);
  static std::size_t bytes_for(std::uint32_t slots, std::size_t slot_bytes);

  Ring(const Fd& memory, std::uint32_t slots, std::size_t slot_bytes);

  std::uint32_t slots() const { return slots_; }
  std::size_t slot_bytes() const { return slot_bytes_; }
  std::size_t bytes() const { return bytes_for(slots_, slot_bytes_); }

  RingHeader& header() const;
  SlotHeader& slot(std::uint32_t slot) const;
  std::span<std::byte> data(std::uint32_t slot) const;
  std::uint32_t filled_slots() const;

  /// Tells the client that no more batches will come, and wakes it.
  void close() const;

  /// Keeps the ring out of swap, if the memlock limit allows it.
  bool lock_in_memory() const;

 private:
  std::uint32_t slots_;
  std::size_t slot_bytes_;
  std::shared_ptr<std::byte> mapping_;
};

}  // namespace ringfeed::wire
