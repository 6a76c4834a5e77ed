#pragma once

#include <sched.h>

#include <chrono>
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

/// Worker threads. Every lane that has work gets an equal share of their time, and within a lane all
/// workers help with the oldest task. Safe on any thread.
class Pool {
 public:
  /// One loader's queue.
  class Lane {
    friend class Pool;
    double item_cost() const { return recent_seconds_ / recent_items_; }
    void record(std::size_t items, double seconds);

    std::deque<std::shared_ptr<Task>> tasks_;
    std::size_t next_item_ = 0;  // Of the oldest task.
    double spent_ = 0;           // Seconds of work.
    double recent_items_ = 0.25;
    double recent_seconds_ = 250e-6;
    int stuck_ = 0;
  };

  explicit Pool(int workers, const char* name = "ringfeed-worker");
  /// Waits for the items in progress, and drops the rest.
  ~Pool();

  /// `task` must have at least one item.
  void submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task);
  /// As `submit`, but a task that promises to cost less than handing it over is run on the calling thread.
  void run_or_submit(const std::shared_ptr<Lane>& lane, std::shared_ptr<Task> task);

  /// Lets other threads stand in for the workers that one turn has held for longer than `patience`, as storage that
  /// hangs does, so that the other lanes go on.
  void relieve(std::chrono::milliseconds patience);

  int workers() const;
  /// Grows the pool to at least `workers`, all of which may then run on `cpus`.
  void widen(int workers, const cpu_set_t& cpus);

 private:
  /// What one thread is doing.
  struct Turn {
    Lane* lane = nullptr;
    std::chrono::steady_clock::time_point start;
    bool stuck = false;
  };

  void stop();
  void grow(int threads);
  std::shared_ptr<Lane> next_lane() const;
  void work(Turn& turn);

  const char* const name_;

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::shared_ptr<Lane>> busy_lanes_;
  double clock_ = 0;  // What the lane that was served last had spent. An idle lane saves up no credit beyond it.
  bool stopping_ = false;
  int workers_;
  int running_ = 0;
  int stuck_ = 0;
  std::deque<Turn> turns_;
  std::vector<std::jthread> threads_;
};

}  // namespace ringfeed::engine
