#include "client/pinner.hpp"

#include <unistd.h>

#include <atomic>
#include <utility>

#include "client/cuda.hpp"

namespace ringfeed::client {

const std::shared_ptr<Pinner>& Pinner::of_process() {
  struct Instance {
    pid_t process = ::getpid();
    std::shared_ptr<Pinner> pinner = std::make_shared<Pinner>(open_cuda());
    const Instance* parents;
  };
  // Never destroyed, since loaders may outlive static destructors. A forked child must not touch its parent's events.
  static std::atomic<const Instance*> latest;
  const auto* known = latest.load();
  if (known != nullptr && known->process == ::getpid()) return known->pinner;
  auto made = std::make_unique<Instance>(Instance{.parents = known});
  return (latest.compare_exchange_strong(known, made.get()) ? made.release() : known)->pinner;
}

void Pinner::hold(std::shared_ptr<void> claim) {
  const std::scoped_lock lock(mutex_);
  unfenced_.push_back(std::move(claim));
}

bool Pinner::holds_any() {
  const std::scoped_lock lock(mutex_);
  return !unfenced_.empty() || !fenced_.empty();
}

void Pinner::fence() {
  if (const std::scoped_lock lock(mutex_); !unfenced_.empty()) {
    if (auto fence = gpu_->fence()) fenced_.push_back({std::move(fence), std::exchange(unfenced_, {})});
  }
  collect();
}

void Pinner::collect() {
  std::vector<Fenced> passed;  // Dropped after the lock, since unpinning a ring takes a while.
  const std::scoped_lock lock(mutex_);
  for (; !fenced_.empty() && fenced_.front().fence->has_passed(); fenced_.pop_front()) {
    passed.push_back(std::move(fenced_.front()));
  }
}

void Pinner::drain() {
  fence();
  std::unique_lock lock(mutex_);
  const auto last = fenced_.empty() ? nullptr : fenced_.back().fence;
  lock.unlock();
  if (last) last->wait();
  collect();
}

}  // namespace ringfeed::client
