// Preloaded into a daemon, to end it at a chosen point.

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

/// The daemon is killed in place of sending the message that DIE_AT_MESSAGE numbers, from 1.
extern "C" ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
  static auto* const real = reinterpret_cast<decltype(&sendmsg)>(::dlsym(RTLD_NEXT, "sendmsg"));
  static const char* const last = std::getenv("DIE_AT_MESSAGE");
  static std::atomic<long> sent = 0;
  if (last != nullptr && ++sent == std::strtol(last, nullptr, 10)) std::raise(SIGKILL);
  return real(socket, message, flags);
}

/// Stands for a bug in a decoder: reading a file that says "segfault" causes one, and one that says "kill" a SIGKILL.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pread(int fd, void* buffer, size_t size, off_t offset) {
  static auto* const real = reinterpret_cast<decltype(&pread)>(::dlsym(RTLD_NEXT, "pread"));
  const auto got = real(fd, buffer, size, offset);
  const std::string_view content(static_cast<const char*>(buffer), got > 0 ? got : 0);
  if (content == "kill") std::raise(SIGKILL);
  if (content == "segfault")
    *static_cast<volatile char*>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 0;
  return got;
}
