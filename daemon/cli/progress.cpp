#include "cli/progress.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <string>

namespace ringfeed::cli {

using namespace std::chrono_literals;

void Progress::show(std::int64_t done, std::int64_t bad) {
  if (!on_terminal_) return;
  const auto now = Clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + 100ms;
  constexpr std::int64_t width = 24;
  const auto rate = static_cast<double>(done) / std::chrono::duration<double>(now - start_ + 1ms).count();
  const auto left = static_cast<std::int64_t>(static_cast<double>(total_ - done) / rate);
  fmt::print(stderr, "\r\x1b[?7l[{:.<{}}] {}% {}/{}, {} bad, {:.0f}/s, {}:{:02} left\x1b[K\x1b[?7h",
             std::string(static_cast<std::size_t>(width * done / total_), '#'), width, 100 * done / total_, done,
             total_, bad, rate, left / 60, left % 60);
}

void Progress::erase() {
  if (on_terminal_) std::fputs("\r\x1b[K", stderr);
  next_drawing_ = {};
}

}  // namespace ringfeed::cli
