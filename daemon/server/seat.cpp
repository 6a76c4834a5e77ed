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
  auto group = groups_.find({uid_, request.job, request.name}, request.world_size);
  group->join(request.rank, request.world_size, wake_);
  group_ = std::move(group);
  joined_ = request;
  return {.first = group_->members() == 1};
}

wire::Done Seat::leave(const std::string& reason) {
  if (!group_) return {};
  const auto gone = fmt::format("rank {} has left the job: its process ended, or it closed its loader.", joined_.rank);
  std::exchange(group_, nullptr)->leave(joined_.rank, reason.empty() ? gone : reason);
  return {};
}

std::optional<Seat::Quorum> Seat::offer(const wire::Offer& offer) {
  auto all = group().offer(offer.meeting, offer.rank, offer.claims, offer);
  if (!all) return {};
  Quorum quorum{.group = group_, .own_rank = joined_.rank};
  for (auto& one : *all) quorum.offers.push_back(std::any_cast<wire::Offer>(std::move(one)));
  return quorum;
}

wire::Reply Seat::outcome(std::int64_t meeting) const {
  const auto* outcome = group().outcome(meeting);
  if (outcome == nullptr) return wire::Waiting{group().missing(), group().is_spread()};
  auto reply = std::any_cast<wire::Reply>(*outcome);
  if (auto* met = std::get_if<wire::Met>(&reply)) met->spread = group().is_spread();
  return reply;
}

void Seat::describe(wire::LoaderStatus& status) const { status.joined = group_ != nullptr; }

}  // namespace ringfeed::server
