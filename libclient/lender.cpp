#include "client/lender.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <new>
#include <stdexcept>
#include <utility>

#include "ringfeed/batch.hpp"

namespace ringfeed::client {
namespace {

constexpr std::size_t small_field_bytes = 64;  // Per sample.

thread_local int vouchers = 0;  // This thread's CopiesDone objects.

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

  std::mutex pinning;
  bool has_failed_to_pin = false;
  std::atomic<bool> is_pinned = false;  // Once it is true, these two are set for good.
  std::shared_ptr<Pinner> pinner;
  std::shared_ptr<void> pinned;  // After `ring`, so that it ends before the mapping.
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
    if (is_inherited()) return;
    account_->give_back(slot_);
    --account_->leases;
  }

  static void drop(Claim* dropped) {
    std::unique_ptr<Claim> claim(dropped);
    const auto account = claim->account_;
    if (account->is_pinned && claim->was_shared && vouchers == 0 && !claim->is_inherited()) {
      account->pinner->hold(std::move(claim));
    }
  }

  std::atomic<bool> was_shared = false;

 private:
  /// A forked child drops its copy while the parent still reads the slot.
  bool is_inherited() const { return ::getpid() != account_->process; }

  const std::shared_ptr<Account> account_;
  const std::uint32_t slot_;
};

Lease::Lease(const std::shared_ptr<Account>& account, std::uint32_t slot)
    : account_(account),
      slot_(slot),
      claim_(new Claim(account, slot), Claim::drop),
      data_(account->ring.data(slot).data()) {}

std::shared_ptr<std::byte> Lease::share(std::size_t offset) const {
  claim_->was_shared = true;
  return {claim_, data_ + offset};
}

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

std::optional<std::string> Lender::pin(const std::shared_ptr<Pinner>& pinner) const {
  const std::scoped_lock lock(account_->pinning);
  if (account_->is_pinned || account_->has_failed_to_pin) return {};
  const auto last = ring().data(ring().slots() - 1);
  try {
    account_->pinned = pinner->gpu().pin({ring().data(0).data(), last.data() + last.size()});
  } catch (const Error& error) {
    account_->has_failed_to_pin = true;
    return fmt::format("cannot pin a ring of {} bytes, so each batch takes a copy: {}", ring().bytes(), error.what());
  }
  account_->pinner = pinner;
  account_->is_pinned = account_->pinned != nullptr;
  return {};
}

bool Lender::is_pinned() const { return account_->is_pinned; }

void Lender::collect() const {
  if (is_pinned()) account_->pinner->collect();
}

}  // namespace ringfeed::client

namespace ringfeed {

CopiesDone::CopiesDone() { ++client::vouchers; }
CopiesDone::~CopiesDone() { --client::vouchers; }

}  // namespace ringfeed
