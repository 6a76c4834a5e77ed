#include "server/listener.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

#include "wire/frames.hpp"

namespace ringfeed::server {
namespace {

/// Keeps daemons that start at once from removing each other's sockets. The lock is on the directory, so that there
/// is no lock file to leave behind, and is given up on after two seconds, since anyone can hold that of /tmp.
wire::Fd lock_directory(const std::filesystem::path& directory) {
  wire::Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + directory.string());
  for (int tries = 0; tries < 1000 && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return lock;
}

}  // namespace

Listener::Listener(std::string path, bool open_to_others) : path_(std::move(path)) {
  const int passed = ::sd_listen_fds(1);
  if (passed <= 0) {
    bind(open_to_others);
    return;
  }
  if (passed != 1 || ::sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) <= 0) {
    throw ArgumentError("the socket unit must have exactly one ListenStream, with a path");
  }
  socket_ = wire::Fd(SD_LISTEN_FDS_START, "take systemd's socket");
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  ::getsockname(fd(), reinterpret_cast<sockaddr*>(&address), &size);
  path_ = address.sun_path;
}

void Listener::bind(bool open_to_others) {
  const auto address = wire::socket_address(path_);
  const auto directory = std::filesystem::path(path_).parent_path();
  std::error_code reported_below;
  std::filesystem::create_directories(directory, reported_below);
  const auto lock = lock_directory(directory);

  struct stat status{};
  if (::lstat(path_.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode)) throw DaemonError(fmt::format("{} exists and is not a socket", path_));
    if (wire::connect_socket(wire::open_socket(), path_) != ECONNREFUSED) {
      throw DaemonError(fmt::format("another daemon is already listening on {}", path_));
    }
    ::unlink(path_.c_str());
  }
  socket_ = wire::open_socket();
  // Nobody can connect before listen, so the mode is set in time.
  if (::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::chmod(path_.c_str(), open_to_others ? 0666 : 0600) != 0 || ::listen(fd(), SOMAXCONN) != 0 ||
      ::lstat(path_.c_str(), &status) != 0) {
    wire::fail("listen on " + path_);
  }
  inode_ = status.st_ino;
}

std::string Listener::identity() const {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  // Machines that are cloned from a snapshot share a boot, and containers share paths.
  utsname machine{};
  ::uname(&machine);
  struct stat directory{};
  ::stat(std::filesystem::path(path_).parent_path().c_str(), &directory);
  return fmt::format("{} {} {} {} {}", machine.nodename, boot, directory.st_dev, directory.st_ino, path_);
}

void Listener::close() {
  // While the socket still listens, no other daemon replaces the file, so this needs no lock.
  struct stat status{};
  if (inode_ != 0 && ::lstat(path_.c_str(), &status) == 0 && status.st_ino == inode_) ::unlink(path_.c_str());
  inode_ = 0;
  socket_ = {};
}

}  // namespace ringfeed::server
