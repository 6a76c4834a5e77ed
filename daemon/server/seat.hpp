#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/registry.hpp"
#include "wire/messages.hpp"

namespace ringfeed::server {

/// One connection's place among the ranks of a distributed loader. Only the control thread uses it.
class Seat {
 public:
  /// A meeting that all ranks have come to. `group` must be concluded with a wire::Reply.
  struct Quorum {
    std::shared_ptr<jobs::Group> group;
    std::vector<wire::Offer> offers;
    int own_rank = 0;
  };

  /// `wake` is called when a meeting ends, and when all have been told of it.
  Seat(jobs::Registry& groups, std::uint32_t uid, std::function<void()> wake);

  wire::Joined join(const wire::Join& request);
  /// Without a reason, the other ranks hear that this one has gone.
  wire::Done leave(const std::string& reason = {});
  std::optional<Quorum> offer(const wire::Offer& offer);
  /// Waiting, or what the meeting was concluded with. The rank then counts as told.
  wire::Reply outcome(std::int64_t meeting) const;
  /// Waiting, or Done.
  wire::Reply linger(const wire::Linger& request) const;

  /// Fills in whether this rank has joined.
  void describe(wire::LoaderStatus& status) const;

 private:
  jobs::Group& group() const;

  jobs::Registry& groups_;
  const std::uint32_t uid_;
  const std::function<void()> wake_;
  int rank_ = 0;
  std::shared_ptr<jobs::Group> group_;
};

}  // namespace ringfeed::server
