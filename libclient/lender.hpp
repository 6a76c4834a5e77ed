#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/pinner.hpp"
#include "wire/ring.hpp"

namespace ringfeed::client {

/// A claim on one ring slot, which is free again once the lease and all that it has handed out are gone.
/// If the ring is pinned and the slot was shared, the GPU must then also finish the work that it has queued.
/// Safe to drop on any thread, and after the loader is closed.
class Lease {
 public:
  std::uint32_t slot() const { return slot_; }
  /// The slot's data, for as long as the lease lives.
  std::byte* data() const { return data_; }

  /// Part of the slot for a batch of so many samples to keep. It is a copy if it is small, so that keeping labels
  /// holds no slot, or if the ring is short of free slots.
  std::shared_ptr<std::byte> hand_out(std::size_t offset, std::size_t bytes, std::size_t samples);
  /// These two do not choose.
  std::shared_ptr<std::byte> share(std::size_t offset) const;
  std::shared_ptr<std::byte> copy(std::size_t offset, std::size_t bytes) const;
  /// Whether a shortage of slots has cost a copy.
  bool was_copied() const { return copied_; }

 private:
  friend class Lender;
  struct Account;
  class Claim;
  Lease(const std::shared_ptr<Account>& account, std::uint32_t slot);

  std::shared_ptr<const Account> account_;
  std::uint32_t slot_;
  std::shared_ptr<Claim> claim_;
  std::byte* data_;
  bool copied_ = false;
};

/// Lends out the slots of one ring. Its leases may outlive it.
class Lender {
 public:
  /// Batches never keep the last `spare` slots, so that whoever fills the ring can always go on.
  Lender(wire::Ring ring, std::uint32_t spare);

  const wire::Ring& ring() const;
  Lease lease(std::uint32_t slot) const { return {account_, slot}; }
  /// Frees a slot that is not leased.
  void give_back(std::uint32_t slot) const;

  /// Pins the ring for as long as it is mapped, unless that is done or the process has no GPU in use yet.
  /// If it fails it says why, and does not try again.
  std::optional<std::string> pin(const std::shared_ptr<Pinner>& pinner) const;
  bool is_pinned() const;
  /// Frees the slots that the GPU has finished with.
  void collect() const;

 private:
  std::shared_ptr<Lease::Account> account_;
};

}  // namespace ringfeed::client
