#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "client/link.hpp"
#include "client/placement.hpp"
#include "ringfeed/options.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// This rank's side of a distributed loader's meetings.
class Membership {
 public:
  /// Waits until all ranks have made their offer. Fills in the offer's rank and number.
  /// However it fails, ranks that still wait get an error too, and a later call joins them anew.
  wire::Met meet(const std::shared_ptr<Link>& link, const Options& options, Placement placement, wire::Offer offer);

 private:
  wire::Met await(Link& link, const Options& options) const;

  bool joined_ = false;
  bool meeting_ = false;
  std::int64_t number_ = 0;
};

}  // namespace ringfeed::client
