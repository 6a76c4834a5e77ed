#include "client/membership.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <span>
#include <utility>

namespace ringfeed::client {
namespace {

using namespace std::chrono_literals;

constexpr auto warn_after = 30s;
constexpr auto default_timeout = 600s;

std::string name_ranks(std::span<const int> ranks) {
  const auto shown = ranks.first(std::min<std::size_t>(ranks.size(), 16));
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", fmt::join(shown, ", "),
                     shown.size() < ranks.size() ? fmt::format(" and {} more", ranks.size() - shown.size()) : "");
}

std::string waited_for(std::span<const int> missing, Seconds waited) {
  return fmt::format(
      "waited {:.0f} s for {}. Every rank must iterate a distributed loader, and call sync(), at the same points. "
      "For a loader that only some ranks use, pass distributed=False.",
      waited.count(), name_ranks(missing));
}

}  // namespace

wire::Met Membership::meet(const std::shared_ptr<Link>& link, const Options& options, Placement placement,
                           wire::Offer offer) {
  if (meeting_) throw RankError("this rank is already waiting for the others.");
  meeting_ = true;
  const std::shared_ptr<void> done(nullptr, [this](void*) { meeting_ = false; });
  const auto leave = [&](const std::string& reason) {
    link->tell(wire::Leave{reason});
    joined_ = false;
  };
  try {
    if (!std::exchange(joined_, true)) {
      number_ = 0;
      link->call(wire::Join{identify_job(options), options.name, placement.rank, placement.world_size});
    }
    offer.rank = placement.rank;
    offer.meeting = number_;
    link->call(offer);
    auto met = await(*link, options);
    ++number_;
    return met;
  } catch (const RankError& error) {
    leave(error.what());
    throw;
  } catch (...) {
    leave(fmt::format("rank {} was interrupted while it waited for the others.", placement.rank));
    throw;
  }
}

wire::Met Membership::await(Link& link, const Options& options) const {
  const auto start = std::chrono::steady_clock::now();
  for (bool warned = false;; link.check()) {
    auto reply = link.call(wire::Await{number_});
    if (auto* met = std::get_if<wire::Met>(&reply)) return std::move(*met);
    const auto& missing = std::get<wire::Waiting>(reply).missing;
    if (missing.empty()) continue;
    const Seconds waited = std::chrono::steady_clock::now() - start;
    if (waited >= options.timeout.value_or(default_timeout)) throw RankError(waited_for(missing, waited));
    if (waited >= warn_after && !std::exchange(warned, true)) link.warn(waited_for(missing, waited));
  }
}

}  // namespace ringfeed::client
