#include "client/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "wire/fd.hpp"

namespace ringfeed::client {
namespace {

/// Returns 0, or the errno.
int spawn(std::vector<std::string>& command, int error_output, pid_t& child) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, error_output, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  sigset_t none;
  ::sigemptyset(&none);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  const int error = ::posix_spawnp(&child, arguments.front(), &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

std::string run_until_detached(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) wire::fail("open a pipe");
  const wire::Fd reading(ends[0], "open a pipe");
  const wire::Fd writing(ends[1], "open a pipe");

  pid_t child = 0;
  if (const int error = spawn(command, writing.get(), child)) return std::generic_category().message(error);
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::string text(4096, 0);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(reading.get(), text.data(), text.size()), 0)));
  return text;
}

}  // namespace ringfeed::client
