#include "client/membership.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <tuple>
#include <utility>

#include "client/entropy.hpp"
#include "spec/finally.hpp"

namespace ringfeed::client {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto warn_after = 30s;
constexpr auto default_timeout = 600s;
constexpr auto linger_limit = 3s;

std::string name_missing(const wire::Waiting& waiting) {
  const auto shown = std::span(waiting.missing).first(std::min<std::size_t>(waiting.missing.size(), 16));
  const auto more = waiting.missing_count - std::ssize(shown);
  return fmt::format("rank{} {}{}", shown.size() == 1 ? "" : "s", fmt::join(shown, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string waited_for(const wire::Waiting& waiting, Seconds waited, bool has_store) {
  return fmt::format(
      "waited {:.0f} s for {}. Every rank must iterate a distributed loader, and call sync(), at the same points. "
      "For a loader that only some ranks use, pass distributed=False.{}",
      waited.count(), name_missing(waiting),
      has_store ? "" : " Ranks on several nodes need a process group, or in C++ a store.");
}

/// The group in which this process has last had a first meeting as that rank, job and name. `now` takes its place.
std::uint64_t latest_group(const wire::Join& self, std::optional<std::uint64_t> now = {}) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::string, int>, std::uint64_t> groups;
  const std::scoped_lock lock(mutex);
  auto& group = groups[{self.job, self.name, self.rank}];
  return group = now.value_or(group);
}

}  // namespace

wire::Met Membership::meet(Lifeline& line, const std::function<void(Link&)>& prepare, const Options& options,
                           Placement placement, wire::Offer offer) {
  const auto held = line.hold();
  if (meeting_) throw RankError("this rank is already waiting for the others.");
  meeting_ = true;
  const spec::Finally done([this] { meeting_ = false; });
  try {
    if (!self_) introduce(line, options, placement);
    offer.rank = placement.rank;
    offer.meeting = self_->meeting;
    if (courier_) courier_->begin(offer);
    self_->last = line.persist([&](Link& link) {
      if (self_->meeting == 0) self_->group = link.call<wire::Joined>(*self_).group;
      prepare(link);
      link.call(offer);
      return await(link, options);
    });
    if (self_->meeting++ == 0) latest_group(*self_, self_->group);
    if (courier_) courier_->finish(self_->last.spread);
    outstay_the_others(line);
    return self_->last;
  } catch (const RankError& error) {
    leave(line, error.what());
    throw;
  } catch (...) {
    leave(line, fmt::format("rank {} was interrupted while it waited for the others.", placement.rank));
    throw;
  }
}

void Membership::introduce(Lifeline& line, const Options& options, Placement placement) {
  wire::Join self{identify_job(options), options.name, placement.rank, placement.world_size};
  self.group = random_bits();
  self.after = latest_group(self);
  if (options.store) courier_.emplace(options.store, self, line.persist([](Link& link) { return link.daemon(); }));
  self_ = std::move(self);
}

/// Before the first meeting has ended, the rank is in `meet`, which joins by itself.
void Membership::come_back(Link& link) const {
  if (self_ && self_->meeting > 0) link.tell(*self_);
}

void Membership::leave(Lifeline& line, const std::string& reason) noexcept {
  line.tell(wire::Leave{reason});
  self_.reset();
  try {
    if (courier_) courier_->report_failure(reason);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others find the store gone by themselves.
  }
  courier_.reset();
}

wire::Met Membership::await(Link& link, const Options& options) {
  const auto start = Clock::now();
  std::optional<std::string> failure;
  bool warned = false;
  // The store cannot wake anyone, so it is asked often at first.
  for (auto patience = courier_ ? 0ms : wait_slice;; link.check()) {
    auto reply = link.call(wire::Await{self_->meeting, static_cast<int>(patience.count())});
    if (auto* met = std::get_if<wire::Met>(&reply)) return std::move(*met);
    const auto& waiting = std::get<wire::Waiting>(reply);
    const Seconds waited = Clock::now() - start;
    if (courier_)
      patience = std::clamp(std::chrono::duration_cast<std::chrono::milliseconds>(waited / 8), 1ms, wait_slice);
    if (waiting.missing.empty() || (courier_ && relay(link, waiting))) continue;

    // A failure elsewhere may have come after this meeting, so it counts only once a last relay has brought nothing.
    if (failure) throw RankError(*failure);
    if (courier_ && waited > wait_slice) failure = courier_->failure();
    const auto complaint = [&] { return waited_for(waiting, waited, courier_.has_value()); };
    if (waited >= options.timeout.value_or(default_timeout)) throw RankError(complaint());
    if (waited >= warn_after && !std::exchange(warned, true)) link.warn(complaint());
  }
}

/// Returns whether it has brought in an offer.
bool Membership::relay(Link& link, const wire::Waiting& waiting) {
  if (waiting.spread) courier_->publish();
  if (!waiting.relays) return false;
  bool brought = false;
  for (const int rank : waiting.missing) {
    if (!courier_->is_elsewhere(rank)) continue;
    courier_->publish();
    if (const auto offer = courier_->fetch(rank)) {
      link.call(*offer);
      brought = true;
    }
  }
  return brought;
}

/// The process may end right after this meeting. If the daemon died too, no rank on this node might be left to give
/// the result to one that has missed it. And rank 0's process often hosts the store, which other nodes still read.
/// A rank that has died by now is named at the next meeting.
void Membership::outstay_the_others(Lifeline& line) try {
  const auto& met = self_->last;
  line.persist([&](Link& link) {
    const auto start = Clock::now();
    while (met.ranks_here > 1 && std::holds_alternative<wire::Waiting>(link.call(wire::Linger{met.ranks_here})) &&
           Clock::now() - start < linger_limit) {
      link.check();
    }
    for (int rank = 1; rank < self_->world_size && met.spread && courier_ && self_->rank == 0; ++rank) {
      while (!courier_->has_finished(rank) && Clock::now() - start < warn_after && !courier_->failure()) {
        std::this_thread::sleep_for(1ms);
        link.check();
      }
    }
  });
} catch (const DaemonError&) {  // NOLINT(bugprone-empty-catch): the meeting stands, and the next call gets this error.
}

}  // namespace ringfeed::client
