#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/courier.hpp"
#include "client/lifeline.hpp"
#include "client/placement.hpp"
#include "ringfeed/options.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// This rank's side of a distributed loader's meetings.
///
/// Every daemon of the job holds each meeting in full, and comes to the same result. The lowest rank on a node brings
/// in the offers of the ranks elsewhere. In a job on one node, no offer passes through the store.
///
/// Crash invariant: a rank keeps its offer until it has the result, and that until it has the next. So a new daemon
/// gets either all offers again, or the result from a rank that has it.
class Membership {
 public:
  /// Waits until all ranks have made their offer. Fills in the offer's rank and number. `prepare` readies a link.
  /// However it fails, ranks that still wait get an error too, and a later call joins them anew.
  wire::Met meet(Lifeline& line, const std::function<void(Link&)>& prepare, const Options& options, Placement placement,
                 wire::Offer offer);
  /// Takes this rank's place at a new daemon. It needs the lifeline's `hold`.
  void come_back(Link& link) const;

 private:
  void introduce(Lifeline& line, const Options& options, Placement placement);
  void leave(Lifeline& line, const std::string& reason) noexcept;
  wire::Met await(Link& link, const Options& options);
  bool relay(Link& link, const wire::Waiting& waiting);
  void outstay_the_others(Lifeline& line);

  std::optional<wire::Join> self_;
  bool meeting_ = false;
  std::optional<Courier> courier_;
};

}  // namespace ringfeed::client
