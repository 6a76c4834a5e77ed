#include "client/lender.hpp"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

namespace ringfeed::client {
namespace {

constexpr std::size_t small_field_bytes = 64;  // Per sample.

}  // namespace

struct Lease::Account {
  Account(wire::Ring ring, std::uint32_t spare) : ring(std::move(ring)), spare(spare) {}

  void give_back(std::uint32_t slot) const {
    ring.slot(slot).state = wire::SlotState::free;
    ring.header().freed.post();
  }

  const wire::Ring ring;
  const std::uint32_t spare;
  const pid_t process = ::getpid();
  std::atomic<std::uint32_t> leases = 0;
};

class Lease::Claim {
 public:
  Claim(std::shared_ptr<Account> account, std::uint32_t slot) : account_(std::move(account)), slot_(slot) {
    account_->ring.slot(slot_).state = wire::SlotState::taken;
    ++account_->leases;
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    // A forked child drops its copy while the parent still reads the slot.
    if (::getpid() != account_->process) return;
    account_->give_back(slot_);
    --account_->leases;
  }

 private:
  const std::shared_ptr<Account> account_;
  const std::uint32_t slot_;
};

Lease::Lease(const std::shared_ptr<Account>& account, std::uint32_t slot)
    : account_(account), slot_(slot), data_(std::make_shared<Claim>(account, slot), account->ring.data(slot).data()) {}

std::shared_ptr<std::byte> Lease::hand_out(std::size_t offset, std::size_t bytes, std::size_t samples) {
  const auto& ring = account_->ring;
  if (offset > ring.slot_bytes() || bytes > ring.slot_bytes() - offset) throw std::logic_error("not in the slot");
  if (bytes > small_field_bytes * samples) {
    if (account_->leases + account_->spare <= ring.slots()) return share(offset);
    copied_ = true;
  }
  return copy(offset, bytes);
}

std::shared_ptr<std::byte> Lease::copy(std::size_t offset, std::size_t bytes) const {
  static constexpr std::align_val_t alignment{64};
  std::shared_ptr<std::byte> copy(static_cast<std::byte*>(::operator new(bytes, alignment)),
                                  [](std::byte* memory) { ::operator delete(memory, alignment); });
  std::memcpy(copy.get(), data() + offset, bytes);
  return copy;
}

Lender::Lender(wire::Ring ring, std::uint32_t spare)
    : account_(std::make_shared<Lease::Account>(std::move(ring), spare)) {}

const wire::Ring& Lender::ring() const { return account_->ring; }

void Lender::give_back(std::uint32_t slot) const { account_->give_back(slot); }

}  // namespace ringfeed::client
