#include "engine/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace ringfeed::engine {
namespace {

/// Cheap items are taken several at a time, about this many seconds' worth, so that workers seldom meet at the lock.
constexpr double turn_seconds = 200e-6;

}  // namespace

Pool::Pool(int workers) {
  const std::scoped_lock lock(mutex_);
  grow(workers);
}

Pool::~Pool() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  const auto threads = std::move(threads_);
  lock.unlock();
  has_work_.notify_all();
}

int Pool::workers() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(threads_.size());
}

void Pool::grow(int workers) {
  while (std::ssize(threads_) < workers) {
    ::pthread_setname_np(threads_.emplace_back([this] { work(); }).native_handle(), "ringfeed-worker");
  }
}

void Pool::widen(int workers, const cpu_set_t& cpus) {
  const std::scoped_lock lock(mutex_);
  grow(workers);
  for (auto& thread : threads_) ::pthread_setaffinity_np(thread.native_handle(), sizeof cpus, &cpus);
}

void Pool::submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task) {
  std::unique_lock lock(mutex_);
  if (lane->tasks_.empty()) busy_lanes_.push_back(lane);
  lane->tasks_.push_back(std::move(task));
  lock.unlock();
  has_work_.notify_one();
}

void Pool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return stopping_ || !busy_lanes_.empty(); });
    if (stopping_) return;

    const auto lane = *std::ranges::min_element(
        busy_lanes_, {}, [](const auto& one) { return std::pair(one->tasks_.front()->urgency(), one->spent_); });
    auto task = lane->tasks_.front();
    const auto urgency = task->urgency();
    const auto first = lane->next_item_;
    const auto left = task->items() - first;
    const auto affordable = std::min(static_cast<std::size_t>(turn_seconds / lane->item_cost_), left / threads_.size());
    const auto count = urgency == Urgency::cancelled ? left : std::max<std::size_t>(affordable, 1);
    lane->next_item_ += count;
    if (count == left) {
      lane->tasks_.pop_front();
      lane->next_item_ = 0;
      if (lane->tasks_.empty()) std::erase(busy_lanes_, lane);
    }

    // Charged in advance, or all idle workers would pick the same lane.
    const auto estimate = lane->item_cost_ * static_cast<double>(count);
    if (urgency == Urgency::needed) {
      clock_ = std::max(clock_, lane->spent_);
      lane->spent_ = clock_ + estimate;
    }
    const bool more = !busy_lanes_.empty();
    lock.unlock();
    if (more) has_work_.notify_one();

    const auto start = std::chrono::steady_clock::now();
    task->run(first, count);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    task.reset();

    lock.lock();
    if (urgency == Urgency::needed) lane->spent_ += took.count() - estimate;
    if (urgency != Urgency::cancelled) {
      lane->item_cost_ = 0.75 * lane->item_cost_ + 0.25 * std::max(took.count() / static_cast<double>(count), 1e-9);
    }
  }
}

}  // namespace ringfeed::engine
