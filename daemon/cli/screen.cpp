#include "cli/screen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace ringfeed::cli {

Screen::Screen() {
  sigset_t endings;
  ::sigemptyset(&endings);
  for (const int number : {SIGINT, SIGTERM}) ::sigaddset(&endings, number);
  ::sigprocmask(SIG_BLOCK, &endings, nullptr);
  signals_ = wire::Fd(::signalfd(-1, &endings, SFD_CLOEXEC), "watch for signals");

  termios mode{};
  if (::tcgetattr(STDIN_FILENO, &mode) == 0) {
    keyboard_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  fmt::print("\x1b[H\x1b[2J");
}

Screen::~Screen() {
  if (keyboard_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

void Screen::show(Lines lines) {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 2 && lines.size() >= size.ws_row) {
    const auto hidden = lines.size() - (size.ws_row - 2U);
    lines.resize(size.ws_row - 2U);
    lines.push_back(fmt::format("and {} more", hidden));
  }
  // From the top left and without wrapping, each line is cleared and written. Then all below is cleared.
  fmt::print("\x1b[H\x1b[?7l\x1b[K{}\x1b[?7h\n\x1b[J", fmt::join(lines, "\n\x1b[K"));
  std::fflush(stdout);
}

bool Screen::wait(Seconds time) const {
  std::array<pollfd, 2> sources{{{signals_.get(), POLLIN, 0}, {keyboard_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  if (::poll(sources.data(), sources.size(), static_cast<int>(time.count() * 1000)) <= 0) return true;
  char key = 0;
  return sources[0].revents == 0 && ::read(STDIN_FILENO, &key, 1) == 1 && key != 'q';
}

}  // namespace ringfeed::cli
