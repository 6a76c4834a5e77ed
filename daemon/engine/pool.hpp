#pragma once

#include <sched.h>

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace ringfeed::engine {

enum class Urgency {
  cancelled,   ///< Its items only have to be counted off.
  needed,      ///< A trainer will ask for it.
  speculative  ///< Runs only while nothing is needed.
};

/// Items that can be worked on in any order, by several workers at once.
class Task {
 public:
  virtual ~Task() = default;
  virtual std::size_t items() const = 0;
  virtual Urgency urgency() const = 0;
  virtual void run(std::size_t first, std::size_t count) noexcept = 0;
};

/// The daemon's worker threads. Every lane that has work gets an equal share of their time, and within a lane all
/// workers help with the oldest task. Safe on any thread.
class Pool {
 public:
  /// One loader's queue.
  class Lane {
    friend class Pool;
    std::deque<std::shared_ptr<Task>> tasks_;
    std::size_t next_item_ = 0;  // Of the oldest task.
    double spent_ = 0;           // Seconds of work.
    double item_cost_ = 1e-3;
  };

  explicit Pool(int workers);
  /// Waits for the items in progress, and drops the rest.
  ~Pool();

  /// `task` must have at least one item.
  void submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task);

  int workers() const;
  /// Grows the pool to at least `workers`, all of which may then run on `cpus`.
  void widen(int workers, const cpu_set_t& cpus);

 private:
  void grow(int workers);
  void work();

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::shared_ptr<Lane>> busy_lanes_;
  double clock_ = 0;  // What the lane that was served last had spent. An idle lane saves up no credit beyond it.
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace ringfeed::engine
