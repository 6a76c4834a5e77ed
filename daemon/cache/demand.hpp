#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace ringfeed::cache {

using Clock = std::chrono::steady_clock;

/// How many times as often a sample is drawn as it would be if all were equally likely.
using Odds = std::function<double(std::int64_t index)>;

/// How one dataset is drawn from, by all its loaders. It outlives them while the cache holds any of its samples, so
/// the next run takes those over. Time is counted in laps, of as many draws as there are samples. Safe on any thread.
class Demand {
 public:
  /// The odds of each loader that is reading the dataset.
  using Outlook = std::map<const void*, Odds>;

  explicit Demand(std::int64_t samples) : samples_(samples) {}

  /// Without odds, takes the loader off the outlook.
  void expect(const void* loader, Odds odds);
  std::shared_ptr<const Outlook> outlook() const;

  void count_draws(std::int64_t draws);
  double laps() const { return static_cast<double>(draws_) / static_cast<double>(samples_); }
  Clock::time_point last_draw() const { return last_draw_; }
  /// From 1.5 to 2 laps ago. What has not been used since then is out of use beside this dataset, while a validation
  /// set that is read between any two epochs is not.
  Clock::time_point long_ago() const { return long_ago_; }

 private:
  const std::int64_t samples_;
  std::atomic<std::int64_t> draws_ = 0;
  std::atomic<Clock::time_point> last_draw_{};
  std::atomic<Clock::time_point> long_ago_{};

  mutable std::mutex mutex_;
  std::shared_ptr<const Outlook> outlook_ = std::make_shared<const Outlook>();
  std::array<Clock::time_point, 4> half_laps_{Clock::now()};  // When they began, the latest first.
};

}  // namespace ringfeed::cache
