#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>

namespace ringfeed::cli {

/// A progress bar on stderr, if that is a terminal.
class Progress {
 public:
  explicit Progress(std::int64_t total) : total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  /// Cheap enough to be called for every item.
  void show(std::int64_t done, std::int64_t bad);
  /// Frees the line for other output.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  const std::int64_t total_;
  const bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point next_drawing_;
};

}  // namespace ringfeed::cli
