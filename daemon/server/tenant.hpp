#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "engine/feed.hpp"
#include "server/peer.hpp"
#include "server/resources.hpp"
#include "server/setup.hpp"
#include "wire/messages.hpp"

namespace ringfeed::server {

/// All that the daemon holds for one client: its dataset, its sampler and its ring.
/// Its requests may block, and come one at a time from the connection's own thread.
class Tenant {
 public:
  Tenant(Resources& resources, Peer peer) : resources_(resources), peer_(peer) {}

  wire::Listed answer(const wire::List& request);
  wire::Prepared answer(const wire::Prepare& request);
  wire::Listed answer(const wire::Labels& request) const;
  wire::Measured answer(const wire::Measure& request) const;
  wire::Lent answer(const wire::Borrow& request);
  wire::Merged answer(const wire::Merge& request) const;
  wire::Started answer(const wire::Start& request);
  wire::Previewed answer(const wire::Preview& request);
  /// Concludes a meeting that this client's rank attended. `offers` are by rank.
  wire::Met conclude(std::span<const wire::Offer> offers, int own_rank) const;

  /// Gives everything back.
  void release();

  // These two are safe on any thread.

  /// Nothing for a client that has no loader.
  std::optional<wire::LoaderStatus> status() const;
  /// Marks the ring closed, and wakes the client if it waits there.
  void close_ring() const;

 private:
  const Setup& setup() const;
  void require_owner() const;
  std::shared_ptr<const OpenDataset> open(const wire::Prepare& request);
  void provide_ring(const std::shared_ptr<const engine::Course>& course, std::int64_t step);
  void drop_ring();
  std::size_t table_bytes() const;
  void keep_blank();

  Resources& resources_;
  const Peer peer_;
  // A reload leaves running loaders as they are.
  const std::shared_ptr<const Catalog::Edition> named_ = resources_.catalog.latest();
  std::shared_ptr<const Setup> setup_;
  std::atomic<std::int64_t> batches_ = 0;
  bool sets_weights_ = false;
  std::shared_ptr<const engine::Blank> blank_;  // One for all of the user's ranks.
  std::size_t blank_bytes_ = 0;

  // Written under the mutex, which only other threads need for reading.
  mutable std::mutex mutex_;
  std::unique_ptr<engine::Feed> feed_;
  std::optional<wire::LoaderStatus> status_;  // With the tallies of the rings before this one.
  std::weak_ptr<const cache::Interest> counted_;
};

}  // namespace ringfeed::server
