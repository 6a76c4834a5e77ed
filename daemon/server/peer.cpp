#include "server/peer.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "wire/fd.hpp"

namespace ringfeed::server {
namespace {

std::vector<GroupId> supplementary_groups(int socket) {
  socklen_t size = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<GroupId> groups(size / sizeof(GroupId));
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) wire::fail("read a client's groups");
  return groups;
}

}  // namespace

Peer Peer::of(int socket, const std::vector<GroupId>& guests) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) wire::fail("identify a client");
  if (credentials.uid == ::geteuid() || credentials.uid == 0) return {credentials.pid, credentials.uid, Access::owner};

  auto groups = supplementary_groups(socket);
  groups.push_back(GroupId{credentials.gid});
  const bool admitted = std::ranges::find_first_of(groups, guests) != groups.end();
  return {credentials.pid, credentials.uid, admitted ? Access::guest : Access::none};
}

}  // namespace ringfeed::server
