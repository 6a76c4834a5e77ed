#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/connection.hpp"
#include "server/meter.hpp"
#include "server/peer.hpp"

namespace ringfeed::server {

/// Who is connected, and what each may see of the others. Only the control thread uses it.
class Roster {
 public:
  /// The limit is on each user, so that none can lock the others out.
  explicit Roster(int max_connections) : max_connections_(max_connections) {}

  /// Why this peer may not connect now.
  std::optional<std::string> objection_to(const Peer& peer) const;
  void add(std::int64_t id, const Peer& peer, std::shared_ptr<Connection> connection);
  /// Logs what its loader has done.
  void remove(std::int64_t id);
  bool empty() const { return clients_.empty(); }

  /// To be called about once a second.
  void read_meters();
  std::vector<wire::LoaderStatus> loaders_seen_by(const Peer& peer) const;
  void close_all(wire::Closing closing) const;

 private:
  struct Client {
    uid_t uid;
    std::shared_ptr<Connection> connection;
    Meter meter;
  };

  const int max_connections_;
  std::map<std::int64_t, Client> clients_;
};

/// Names a loader in the log.
std::string introduce(const wire::LoaderStatus& loader);

}  // namespace ringfeed::server
