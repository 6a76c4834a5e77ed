#include "jobs/group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ringfeed/error.hpp"

namespace ringfeed::jobs {

void Group::join(int rank, int world_size, std::function<void()> wake) {
  if (members_.contains(rank)) {
    throw RankError(fmt::format(
        "another loader is already waiting as rank {} of this job. Give each rank its own rank=, each job its own "
        "job=, and loaders that start at the same time their own name=.",
        rank));
  }
  if (world_size != world_size_) {
    break_up(fmt::format("the ranks disagree on world_size: rank {} has {}, and rank {} has {}.",
                         members_.empty() ? 0 : members_.begin()->first, world_size_, rank, world_size));
  }
  // A rank that comes back may still want the last outcome.
  if (broken_ && (open_meeting_ == 0 || world_size != world_size_)) throw RankError(*broken_);
  members_.emplace(rank, std::move(wake));
}

void Group::catch_up(int rank, std::int64_t meeting, std::any outcome) {
  if (meeting > open_meeting_ && !is_complete()) {
    open_meeting_ = meeting - 1;
    conclude(std::move(outcome));
  }
  if (meeting == open_meeting_) mark_told(rank);
}

void Group::mark_told(int rank) {
  told_.insert(rank);
  if (told_.size() >= members_.size()) wake_all();
}

void Group::leave(int rank, const std::string& reason) {
  members_.erase(rank);
  break_up(reason);
}

void Group::break_up(const std::string& reason) {
  if (!broken_) broken_ = reason;
  wake_all();
}

std::optional<std::vector<std::any>> Group::offer(std::int64_t meeting, int rank, std::vector<spec::Claim> claims,
                                                  std::any offer) {
  const bool is_relayed = !members_.contains(rank);
  if (meeting == open_meeting_ - 1 || (meeting == open_meeting_ && is_relayed && arrivals_.contains(rank))) return {};
  if (broken_) throw RankError(*broken_);
  if (meeting != open_meeting_ || rank < 0 || rank >= world_size_ || arrivals_.contains(rank)) {
    throw RankError(fmt::format("rank {} is not expected at meeting {}.", rank, meeting));
  }
  spread_ |= is_relayed;
  arrivals_[rank] = {std::move(claims), std::move(offer)};
  if (!is_complete()) return {};

  if (auto difference = disagreement()) {
    conclude({});
    disagreed_ = std::move(difference);
    return {};
  }
  std::vector<std::any> offers;
  offers.reserve(arrivals_.size());
  for (auto& item : arrivals_) offers.push_back(std::move(item.second.offer));
  return offers;
}

std::optional<std::string> Group::disagreement() const {
  const auto& first = arrivals_.at(0).claims;
  for (const auto& [rank, arrival] : arrivals_) {
    const auto [ours, theirs] = std::ranges::mismatch(first, arrival.claims);
    if (ours == first.end() && theirs == arrival.claims.end()) continue;
    if (ours == first.end() || theirs == arrival.claims.end()) return fmt::format("ranks 0 and {} disagree.", rank);
    return fmt::format("the ranks disagree on {}: rank 0 has {}, and rank {} has {}.", ours->topic, ours->value, rank,
                       theirs->value);
  }
  return {};
}

void Group::conclude(std::any outcome) {
  outcome_ = std::move(outcome);
  disagreed_.reset();
  told_.clear();
  arrivals_.clear();
  ++open_meeting_;
  wake_all();
}

const std::any* Group::outcome(std::int64_t meeting) const {
  if (meeting == open_meeting_ - 1) {
    if (disagreed_) throw RankError(*disagreed_);
    return &outcome_;
  }
  if (meeting != open_meeting_) throw RankError(fmt::format("meeting {} is not open.", meeting));
  if (broken_ && !is_complete()) throw RankError(*broken_);
  return nullptr;
}

std::vector<int> Group::missing() const {
  constexpr std::size_t max_listed = 1024;
  std::vector<int> ranks;
  for (int rank = 0; rank < world_size_ && ranks.size() < max_listed; ++rank) {
    if (!arrivals_.contains(rank)) ranks.push_back(rank);
  }
  return ranks;
}

void Group::wake_all() const {
  for (const auto& member : members_) member.second();
}

}  // namespace ringfeed::jobs
