#include "server/seat.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ringfeed/error.hpp"
#include "spec/rules.hpp"

namespace ringfeed::server {

Seat::Seat(jobs::Registry& groups, std::uint32_t uid, std::function<void()> wake)
    : groups_(groups), uid_(uid), wake_(std::move(wake)) {}

jobs::Group& Seat::group() const {
  if (!group_) throw RankError("this rank is not in a job");
  return *group_;
}

wire::Joined Seat::join(const wire::Join& request) {
  if (group_) throw RankError("this rank is already in a job");
  spec::validate(spec::Batching{.rank = request.rank, .world_size = request.world_size});
  if (std::max(request.job.size(), request.name.size()) > spec::max_name_bytes) {
    throw ArgumentError(fmt::format("job and name may have at most {} bytes each.", spec::max_name_bytes));
  }
  if (request.meeting < 0 || request.meeting > INT64_MAX / 2) throw ArgumentError("there is no such meeting");
  const auto [group, number] = groups_.find({uid_, request.job, request.name}, request.world_size,
                                            {request.group, request.after, request.meeting > 0});
  group->join(request.rank, request.world_size, wake_);
  group_ = group;
  rank_ = request.rank;
  if (request.meeting > 0) group->catch_up(rank_, request.meeting, wire::Reply(request.last));
  return {number};
}

wire::Done Seat::leave(const std::string& reason) {
  if (!group_) return {};
  const auto gone = fmt::format("rank {} has left the job: its process ended, or it closed its loader.", rank_);
  std::exchange(group_, nullptr)->leave(rank_, reason.empty() ? gone : reason);
  return {};
}

std::optional<Seat::Quorum> Seat::offer(const wire::Offer& offer) {
  auto all = group().offer(offer.meeting, offer.rank, offer.claims, offer);
  if (!all) return {};
  Quorum quorum{.group = group_, .own_rank = rank_};
  for (auto& one : *all) quorum.offers.push_back(std::any_cast<wire::Offer>(std::move(one)));
  return quorum;
}

wire::Reply Seat::outcome(std::int64_t meeting) const {
  const auto* outcome = group().outcome(meeting);
  if (outcome == nullptr) {
    return wire::Waiting{group().missing(), group().count_missing(), group().is_spread(),
                         group().is_lowest_member(rank_)};
  }
  auto reply = std::any_cast<wire::Reply>(*outcome);
  if (auto* met = std::get_if<wire::Met>(&reply)) {
    // An earlier daemon's result knows of ranks that have not come back yet.
    met->spread |= group().is_spread();
    met->ranks_here = std::max(met->ranks_here, group().members());
  }
  group().mark_told(rank_);
  return reply;
}

wire::Reply Seat::linger(const wire::Linger& request) const {
  return group().has_told(request.ranks) ? wire::Reply(wire::Done()) : wire::Waiting();
}

void Seat::describe(wire::LoaderStatus& status) const { status.joined = group_ != nullptr; }

}  // namespace ringfeed::server
