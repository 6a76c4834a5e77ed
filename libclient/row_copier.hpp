#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace ringfeed::client {

/// An array in the trainer's memory, and where its chosen rows go, one after the other.
struct RowCopy {
  std::span<const std::byte> from;
  std::size_t row_bytes = 0;
  std::byte* to = nullptr;
};

/// Gathers rows. One core cannot keep the memory busy with that, so a thread of its own helps with large batches. The
/// caller never waits for that thread to wake. Safe on any thread.
class RowCopier {
 public:
  RowCopier();
  ~RowCopier();

  /// Throws ArgumentError for a row that an array does not have.
  void copy(std::span<const RowCopy> arrays, std::span<const std::int64_t> rows);

 private:
  class Team;
  std::unique_ptr<Team> team_;
};

}  // namespace ringfeed::client
