#include "client/fork_guard.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <utility>

namespace ringfeed::client {
namespace {

struct Guarded {
  std::mutex mutex;
  std::set<int> sockets;
};

/// Never destroyed, since loaders may outlive static destructors.
Guarded& guarded() {
  static auto* const instance = [] {
    ::pthread_atfork([] { guarded().mutex.lock(); }, [] { guarded().mutex.unlock(); },
                     [] {
                       // Replaced, so that the number is not reused before its owner closes it.
                       const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
                       for (const int socket : guarded().sockets) ::dup3(nothing, socket, O_CLOEXEC);
                       ::close(nothing);
                       guarded().mutex.unlock();
                     });
    return new Guarded;
  }();
  return *instance;
}

}  // namespace

ForkGuard::ForkGuard(wire::Fd socket) : socket_(std::move(socket)) {
  const std::scoped_lock lock(guarded().mutex);
  guarded().sockets.insert(fd());
}

ForkGuard::~ForkGuard() {
  const std::scoped_lock lock(guarded().mutex);
  guarded().sockets.erase(fd());
  socket_ = {};
}

}  // namespace ringfeed::client
