#pragma once

#include <sys/types.h>

#include <vector>

#include "server/config.hpp"

namespace ringfeed::server {

enum class Access {
  none,
  guest,  ///< May use the named datasets, and see their own loaders.
  owner,  ///< The daemon's own user, or root: may do anything.
};

/// The process at the other end of a connection, as the kernel vouches for it.
struct Peer {
  /// Members of `guests` are guests.
  static Peer of(int socket, const std::vector<GroupId>& guests);

  pid_t pid = 0;  ///< 0 for a process in another PID namespace.
  uid_t uid = 0;
  Access access = Access::none;
};

}  // namespace ringfeed::server
