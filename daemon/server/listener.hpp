#pragma once

#include <sys/types.h>

#include <string>

#include "wire/fd.hpp"

namespace ringfeed::server {

/// The listening socket, and the only name that the daemon has in any file system.
class Listener {
 public:
  /// Takes the socket that systemd passed, if any. Otherwise binds `path`, replacing only a dead daemon's socket.
  /// Unless `open_to_others`, only this user can connect.
  Listener(std::string path, bool open_to_others);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(); }

  int fd() const { return socket_.get(); }
  const std::string& path() const { return path_; }
  /// Tells daemons apart, and is the same for one that is started in this one's place.
  std::string identity() const;

  /// Stops listening, and removes the file if it is still this listener's own.
  void close();

 private:
  void bind(bool open_to_others);

  std::string path_;
  wire::Fd socket_;
  ino_t inode_ = 0;  // 0 if the file is not ours to remove.
};

}  // namespace ringfeed::server
