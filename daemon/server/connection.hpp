#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "jobs/registry.hpp"
#include "server/peer.hpp"
#include "server/resources.hpp"
#include "wire/messages.hpp"

namespace boost::asio {
class io_context;
}

namespace ringfeed::server {

/// What a connection needs of the server. Only the control thread uses it.
struct Host {
  boost::asio::io_context& io;
  Resources& resources;
  jobs::Registry groups;
  std::string instance;
  std::function<wire::DaemonStatus(const Peer&)> status;
  std::function<void()> stop;
};

/// One client's requests, answered in turn. Only the control thread uses it, and it never blocks that thread.
class Connection {
 public:
  /// Starts serving a peer that has access. `on_end` is called once all that the client held has been given back.
  static std::shared_ptr<Connection> open(Host& host, wire::Fd socket, Peer peer, std::function<void()> on_end);
  virtual ~Connection() = default;

  /// Nothing for a client that has no loader.
  virtual std::optional<wire::LoaderStatus> status() const = 0;
  /// Tells the client that the daemon is going, wherever it waits, and hangs up.
  virtual void close(wire::Closing closing) = 0;
};

}  // namespace ringfeed::server
