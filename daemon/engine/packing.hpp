#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "sources/reading.hpp"
#include "wire/ring.hpp"

namespace ringfeed::engine {

/// The slot has no room for a sample.
class NoRoom : public std::length_error {
 public:
  NoRoom() : length_error("the slot is full") {}
};

/// How the samples of one batch lie in a slot.
class Packing {
 public:
  virtual ~Packing() = default;

  /// The memory of one sample. Several threads may call it at once, for different samples. A second call for a sample
  /// replaces the first. Throws NoRoom.
  virtual sources::Fields place(std::size_t sample, const sources::SampleType& type, std::span<std::byte> slot) = 0;
  /// What the batch takes, as far as it is known, with the samples that found no room.
  virtual std::size_t bytes() const = 0;
  /// Adds the batch's fields to `label`. The slot must have `bytes()`.
  virtual void describe(wire::SlotLabel& label, std::span<std::byte> slot) const = 0;
};

/// An array per field, for samples that all have `type`.
std::unique_ptr<Packing> stacked(sources::SampleType type, std::size_t samples);
/// One flat array and a table, as `Options::stack` describes them.
std::unique_ptr<Packing> ragged(std::size_t samples);

/// Fields start on a cache line.
constexpr std::size_t aligned(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

/// Adds an array of `count` items of this type to `label`.
void add_field(wire::SlotLabel& label, const sources::FieldType& type, std::size_t count, std::size_t offset);

}  // namespace ringfeed::engine
