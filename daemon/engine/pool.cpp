#include "engine/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace ringfeed::engine {
namespace {

/// Cheap items are taken several at a time, about this many seconds' worth, so that workers seldom meet at the lock.
constexpr double turn_seconds = 200e-6;
/// Waking a worker would cost a good part of this.
constexpr double cheap_task_seconds = 80e-6;
constexpr int max_stand_ins_per_worker = 4;

double seconds_to_run(Task& task, std::size_t first, std::size_t count) {
  const auto start = std::chrono::steady_clock::now();
  task.run(first, count);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void Pool::Lane::record(std::size_t items, double seconds) {
  recent_items_ = 0.75 * recent_items_ + static_cast<double>(items);
  recent_seconds_ = 0.75 * recent_seconds_ + std::max(seconds, 1e-9);
}

Pool::Pool(int workers, const char* name) : name_(name), workers_(workers) {
  try {
    const std::scoped_lock lock(mutex_);
    grow(workers);
  } catch (...) {
    stop();
    throw;
  }
}

Pool::~Pool() { stop(); }

void Pool::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  const auto threads = std::move(threads_);
  lock.unlock();
  has_work_.notify_all();
}

int Pool::workers() const {
  const std::scoped_lock lock(mutex_);
  return workers_;
}

void Pool::grow(int threads) {
  while (std::ssize(threads_) < threads) {
    auto& thread = threads_.emplace_back([this, &turn = turns_.emplace_back()] { work(turn); });
    ::pthread_setname_np(thread.native_handle(), name_);
  }
}

void Pool::widen(int workers, const cpu_set_t& cpus) {
  const std::scoped_lock lock(mutex_);
  grow(workers);
  workers_ = std::max(workers_, workers);
  for (auto& thread : threads_) ::pthread_setaffinity_np(thread.native_handle(), sizeof cpus, &cpus);
}

void Pool::submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task) {
  std::unique_lock lock(mutex_);
  busy_lanes_.reserve(busy_lanes_.size() + 1);
  lane->tasks_.push_back(std::move(task));
  if (lane->tasks_.size() == 1) busy_lanes_.push_back(lane);
  lock.unlock();
  has_work_.notify_one();
}

void Pool::run_or_submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task) {
  const auto items = task->items();
  std::unique_lock lock(mutex_);
  const bool cheap = lane->item_cost() * static_cast<double>(items) < cheap_task_seconds && lane->tasks_.empty();
  lock.unlock();
  if (!cheap) return submit(lane, std::move(task));
  const auto took = seconds_to_run(*task, 0, items);
  lock.lock();
  lane->record(items, took);
}

void Pool::relieve(std::chrono::milliseconds patience) {
  const std::scoped_lock lock(mutex_);
  if (busy_lanes_.empty()) return;
  const auto long_ago = std::chrono::steady_clock::now() - patience;
  for (auto& turn : turns_) {
    if (turn.lane == nullptr || turn.stuck || turn.start > long_ago) continue;
    turn.stuck = true;
    ++turn.lane->stuck_;
    ++stuck_;
  }
  if (stuck_ == 0 || !next_lane()) return;
  grow(workers_ + std::min(stuck_, max_stand_ins_per_worker * workers_));
  has_work_.notify_one();
}

std::shared_ptr<Pool::Lane> Pool::next_lane() const {
  const auto rank = [](const Lane& lane) { return std::pair(lane.tasks_.front()->urgency(), lane.spent_); };
  const std::shared_ptr<Lane>* best = nullptr;
  for (const auto& lane : busy_lanes_) {
    // Stand-ins are only for the lanes that hold no worker up.
    if (running_ - (lane->stuck_ == 0 ? stuck_ : 0) >= workers_) continue;
    if (best == nullptr || rank(*lane) < rank(**best)) best = &lane;
  }
  return best != nullptr ? *best : nullptr;
}

void Pool::work(Turn& turn) {
  std::unique_lock lock(mutex_);
  while (true) {
    std::shared_ptr<Lane> lane;
    while (!stopping_ && !(lane = next_lane())) has_work_.wait(lock);
    if (stopping_) return;

    auto task = lane->tasks_.front();
    const auto urgency = task->urgency();
    const auto first = lane->next_item_;
    const auto left = task->items() - first;
    const auto affordable = std::clamp(turn_seconds / lane->item_cost(), 1.0, static_cast<double>(left));
    const auto count = urgency == Urgency::cancelled ? left : static_cast<std::size_t>(affordable);
    lane->next_item_ += count;
    if (count == left) {
      lane->tasks_.pop_front();
      lane->next_item_ = 0;
      if (lane->tasks_.empty()) std::erase(busy_lanes_, lane);
    }

    // Charged in advance, or all idle workers would pick the same lane.
    const auto estimate = lane->item_cost() * static_cast<double>(count);
    if (urgency == Urgency::needed) {
      clock_ = std::max(clock_, lane->spent_);
      lane->spent_ = clock_ + estimate;
    }
    turn = {lane.get(), std::chrono::steady_clock::now()};
    ++running_;
    const bool more = !busy_lanes_.empty();
    lock.unlock();
    if (more) has_work_.notify_one();

    const auto took = seconds_to_run(*task, first, count);
    task.reset();

    lock.lock();
    --running_;
    if (std::exchange(turn, {}).stuck) {
      --lane->stuck_;
      --stuck_;
    }
    if (urgency == Urgency::needed) lane->spent_ += took - estimate;
    if (urgency != Urgency::cancelled) lane->record(count, took);
  }
}

}  // namespace ringfeed::engine
