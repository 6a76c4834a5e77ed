#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "wire/ring.hpp"

namespace ringfeed::client {

/// A claim on one ring slot, which is free again once the lease and all that it has handed out are gone.
/// Safe to drop on any thread, and after the loader is closed.
class Lease {
 public:
  std::uint32_t slot() const { return slot_; }
  /// The slot's data, for as long as the lease lives.
  std::byte* data() const { return data_.get(); }

  /// Part of the slot for a batch of so many samples to keep. It is a copy if it is small, so that keeping labels
  /// holds no slot, or if the ring is short of free slots.
  std::shared_ptr<std::byte> hand_out(std::size_t offset, std::size_t bytes, std::size_t samples);
  /// These two do not choose.
  std::shared_ptr<std::byte> share(std::size_t offset) const { return {data_, data_.get() + offset}; }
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
  std::shared_ptr<std::byte> data_;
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

 private:
  std::shared_ptr<Lease::Account> account_;
};

}  // namespace ringfeed::client
