#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/lender.hpp"

namespace ringfeed::client {

/// A ring between a trainer and its own worker processes, which the daemon never sees. Only the trainer leases slots.
/// It takes a lease before it tells a worker which slot to fill, so a worker may die at any moment.
class LocalRing {
 public:
  LocalRing(std::uint32_t slots, std::size_t slot_bytes);
  /// Maps a ring that another process has made, and does not keep the descriptor.
  LocalRing(const wire::Fd& memory, std::uint32_t slots, std::size_t slot_bytes);

  const wire::Fd& descriptor() const { return memory_; }
  const wire::Ring& ring() const { return lender_.ring(); }

  std::optional<std::string> pin() const { return lender_.pin(Pinner::of_process()); }

  /// The first free slot, which is the likeliest to be in the CPU's cache.
  std::optional<Lease> reserve() const;
  /// A slot's data, mapped in one go: a fault for each page would take longer than the writing.
  std::span<std::byte> open(std::uint32_t slot);

 private:
  wire::Fd memory_;
  Lender lender_;
  std::vector<bool> mapped_;
};

/// Makes this process a worker: it is killed as soon as `trainer` ends, whatever it is doing then.
void become_worker(int trainer);

}  // namespace ringfeed::client
