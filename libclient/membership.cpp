#include "client/membership.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>
#include <utility>

#include "spec/finally.hpp"

namespace ringfeed::client {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto warn_after = 30s;
constexpr auto default_timeout = 600s;

std::string name_ranks(std::span<const int> ranks) {
  const auto shown = ranks.first(std::min<std::size_t>(ranks.size(), 16));
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", fmt::join(shown, ", "),
                     shown.size() < ranks.size() ? fmt::format(" and {} more", ranks.size() - shown.size()) : "");
}

std::string waited_for(std::span<const int> missing, Seconds waited, bool has_store) {
  return fmt::format(
      "waited {:.0f} s for {}. Every rank must iterate a distributed loader, and call sync(), at the same points. "
      "For a loader that only some ranks use, pass distributed=False.{}",
      waited.count(), name_ranks(missing),
      has_store ? "" : " Ranks on several nodes need a process group, or in C++ a store.");
}

}  // namespace

wire::Met Membership::meet(Link& link, const Options& options, Placement placement, wire::Offer offer) {
  if (meeting_) throw RankError("this rank is already waiting for the others.");
  meeting_ = true;
  const spec::Finally done([this] { meeting_ = false; });
  try {
    if (!joined_) join(link, options, placement);
    offer.rank = placement.rank;
    offer.meeting = number_;
    if (courier_) courier_->begin(offer);
    link.call(offer);
    auto met = await(link, options);
    if (met.spread && courier_) {
      courier_->finish();
      if (placement.rank == 0) outstay_the_others(link, placement.world_size);
    }
    ++number_;
    return met;
  } catch (const RankError& error) {
    leave(link, error.what());
    throw;
  } catch (...) {
    leave(link, fmt::format("rank {} was interrupted while it waited for the others.", placement.rank));
    throw;
  }
}

void Membership::join(Link& link, const Options& options, Placement placement) {
  const wire::Join self{identify_job(options), options.name, placement.rank, placement.world_size};
  if (options.store) courier_.emplace(options.store, self, link.daemon());
  relays_ = link.call<wire::Joined>(self).first;
  joined_ = true;
  number_ = 0;
}

void Membership::leave(Link& link, const std::string& reason) noexcept {
  link.tell(wire::Leave{reason});
  joined_ = false;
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
    auto reply = link.call(wire::Await{number_, static_cast<int>(patience.count())});
    if (auto* met = std::get_if<wire::Met>(&reply)) return std::move(*met);
    const auto& waiting = std::get<wire::Waiting>(reply);
    const Seconds waited = Clock::now() - start;
    if (courier_)
      patience = std::clamp(std::chrono::duration_cast<std::chrono::milliseconds>(waited / 8), 1ms, wait_slice);
    if (waiting.missing.empty() || (courier_ && relay(link, waiting))) continue;

    // A failure elsewhere may have come after this meeting, so it counts only once a last relay has brought nothing.
    if (failure) throw RankError(*failure);
    if (courier_ && waited > wait_slice) failure = courier_->failure();
    const auto complaint = [&] { return waited_for(waiting.missing, waited, courier_.has_value()); };
    if (waited >= options.timeout.value_or(default_timeout)) throw RankError(complaint());
    if (waited >= warn_after && !std::exchange(warned, true)) link.warn(complaint());
  }
}

/// Returns whether it has brought in an offer.
bool Membership::relay(Link& link, const wire::Waiting& waiting) {
  if (waiting.spread) courier_->publish();
  if (!relays_) return false;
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

/// Rank 0's process often hosts the store, and must not end while other nodes still read this meeting from it.
/// A rank that has died by now is named at the next meeting.
void Membership::outstay_the_others(Link& link, int world_size) {
  const auto deadline = Clock::now() + warn_after;
  for (int rank = 1; rank < world_size; ++rank) {
    while (!courier_->has_finished(rank) && Clock::now() < deadline && !courier_->failure()) {
      std::this_thread::sleep_for(1ms);
      link.check();
    }
  }
}

}  // namespace ringfeed::client
