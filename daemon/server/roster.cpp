#include "server/roster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace ringfeed::server {

using std::chrono::steady_clock;

std::optional<std::string> Roster::objection_to(const Peer& peer) const {
  if (peer.access == Access::none) {
    return "it belongs to another user, and you are in none of its config's access.groups.";
  }
  if (std::ranges::count(std::views::values(clients_), peer.uid, &Client::uid) < max_connections_) return {};
  return fmt::format(
      "you have {} connections to it, which is the limit. Close the loaders that you are done with, or raise "
      "limits.connections in the daemon's config.",
      max_connections_);
}

void Roster::add(std::int64_t id, const Peer& peer, std::shared_ptr<Connection> connection) {
  clients_.emplace(id, Client{peer.uid, std::move(connection), Meter(steady_clock::now())});
}

void Roster::remove(std::int64_t id) {
  const auto client = clients_.extract(id);
  const auto loader = client ? client.mapped().connection->status() : std::nullopt;
  if (!loader || loader->batches == 0) return;
  spdlog::log(loader->skipped > 0 ? spdlog::level::warn : spdlog::level::info,
              "{} has left: it took {} samples, skipped {} bad ones and waited {:.1f} s", introduce(*loader),
              loader->samples, loader->skipped, loader->wait_seconds);
}

void Roster::read_meters() {
  const auto now = steady_clock::now();
  for (auto& client : std::views::values(clients_)) {
    client.meter.record(client.connection->status().value_or(wire::LoaderStatus()), now);
  }
}

std::vector<wire::LoaderStatus> Roster::loaders_seen_by(const Peer& peer) const {
  std::vector<wire::LoaderStatus> loaders;
  for (const auto& [id, client] : clients_) {
    if (peer.access != Access::owner && client.uid != peer.uid) continue;
    if (auto loader = client.connection->status()) {
      loader->id = id;
      client.meter.judge(*loader, steady_clock::now());
      loaders.push_back(std::move(*loader));
    }
  }
  return loaders;
}

void Roster::close_all(wire::Closing closing) const {
  for (const auto& client : std::views::values(clients_)) client.connection->close(closing);
}

std::string introduce(const wire::LoaderStatus& loader) {
  return fmt::format("process {} (user {}, rank {} of {}, job {})", loader.pid, loader.uid, loader.rank,
                     loader.world_size, loader.job);
}

}  // namespace ringfeed::server
