#pragma once

#include <termios.h>

#include <optional>

#include "cli/table.hpp"
#include "ringfeed/options.hpp"
#include "wire/fd.hpp"

namespace ringfeed::cli {

/// The terminal on stdout, for a view that is drawn again and again. It leaves the terminal as it found it.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// Replaces what is shown. What does not fit is cut off.
  static void show(Lines lines);
  /// Returns false as soon as the user asks to quit.
  bool wait(Seconds time) const;

 private:
  wire::Fd signals_;
  std::optional<termios> keyboard_;  // As it was, if stdin is this terminal.
};

}  // namespace ringfeed::cli
