#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/courier.hpp"
#include "client/link.hpp"
#include "client/placement.hpp"
#include "ringfeed/options.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// This rank's side of a distributed loader's meetings.
///
/// Every daemon of the job holds each meeting in full, and comes to the same result. The first rank to join on a
/// node brings in the offers of the ranks elsewhere. In a job on one node, no offer passes through the store.
class Membership {
 public:
  /// Waits until all ranks have made their offer. Fills in the offer's rank and number.
  /// However it fails, ranks that still wait get an error too, and a later call joins them anew.
  wire::Met meet(Link& link, const Options& options, Placement placement, wire::Offer offer);

 private:
  void join(Link& link, const Options& options, Placement placement);
  void leave(Link& link, const std::string& reason) noexcept;
  wire::Met await(Link& link, const Options& options);
  bool relay(Link& link, const wire::Waiting& waiting);
  void outstay_the_others(Link& link, int world_size);

  bool joined_ = false;
  bool meeting_ = false;
  std::int64_t number_ = 0;

  std::optional<Courier> courier_;
  bool relays_ = false;
};

}  // namespace ringfeed::client
