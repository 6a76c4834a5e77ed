#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "spec/claim.hpp"

namespace ringfeed::jobs {

/// The ranks of one distributed loader, and their meetings, which are numbered from 0. What ranks bring to a meeting
/// and take from it is opaque here. For one thread only. Every refusal is a RankError.
class Group {
 public:
  explicit Group(int world_size) : world_size_(world_size) {}

  /// Whether it still waits for ranks to come to its first meeting.
  bool is_forming() const { return open_meeting_ == 0 && !is_complete() && !broken_; }

  int members() const { return static_cast<int>(members_.size()); }
  bool is_lowest_member(int rank) const { return members_.begin()->first == rank; }
  /// Whether an offer has been made for a rank that has not joined here, and so is on another node.
  bool is_spread() const { return spread_; }

  /// `wake` is called whenever `outcome` may have changed.
  void join(int rank, int world_size, std::function<void()> wake);
  /// A member has had the meetings before `meeting` at a daemon that has gone, and the last ended with `outcome`.
  void catch_up(int rank, std::int64_t meeting, std::any outcome);
  /// The group can never meet again. The first `reason` given is the error that the other ranks get.
  void leave(int rank, const std::string& reason);

  /// If this rank is the last to come and all claims agree, returns all offers by rank. The caller then owes a
  /// call of `conclude`. An offer for the meeting just concluded is ignored, and so is one that is relayed again.
  std::optional<std::vector<std::any>> offer(std::int64_t meeting, int rank, std::vector<spec::Claim> claims,
                                             std::any offer);
  void conclude(std::any outcome);

  /// What the meeting was concluded with, or null if it is still open.
  const std::any* outcome(std::int64_t meeting) const;
  /// The ranks that the open meeting waits for: the lowest 1,024, so that a large job costs no more than a small one.
  std::vector<int> missing() const;
  int count_missing() const { return world_size_ - static_cast<int>(arrivals_.size()); }

  /// Notes that a member has the last outcome.
  void mark_told(int rank);
  /// Whether so many members have it, or never will.
  bool has_told(int ranks) const { return std::ssize(told_) >= ranks || broken_; }

 private:
  struct Arrival {
    std::vector<spec::Claim> claims;
    std::any offer;
  };

  bool is_complete() const { return std::ssize(arrivals_) == world_size_; }
  std::optional<std::string> disagreement() const;
  void break_up(const std::string& reason);
  void wake_all() const;

  const int world_size_;
  std::map<int, std::function<void()>> members_;
  std::optional<std::string> broken_;
  bool spread_ = false;

  std::int64_t open_meeting_ = 0;
  std::map<int, Arrival> arrivals_;

  // Of the meeting before the open one. No rank can be further behind.
  std::any outcome_;
  std::optional<std::string> disagreed_;
  std::set<int> told_;
};

}  // namespace ringfeed::jobs
