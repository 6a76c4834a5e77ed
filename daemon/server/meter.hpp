#pragma once

#include <chrono>
#include <cstdint>
#include <deque>

#include "wire/messages.hpp"
#include "wire/ring.hpp"

namespace ringfeed::server {

/// Adds what a trainer has written into its ring, which may be anything.
void add_tally(const wire::Tally& tally, wire::LoaderStatus& status);

/// Turns one loader's counters into its rates over the last few seconds.
class Meter {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::chrono::seconds window{5};

  /// All counters are zero at `start`.
  explicit Meter(Time start) : readings_{{.time = start}} {}

  /// To be called about once a second.
  void record(const wire::LoaderStatus& status, Time now);
  /// Fills in the rates and the bottleneck.
  void judge(wire::LoaderStatus& status, Time now) const;

 private:
  struct Reading {
    Time time;
    std::int64_t samples = 0;
    std::int64_t cache_hits = 0;
    std::int64_t cache_misses = 0;
    double wait_seconds = 0;
    double sync_seconds = 0;
  };

  std::deque<Reading> readings_;
};

}  // namespace ringfeed::server
