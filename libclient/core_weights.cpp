#include <fmt/format.h>

#include <chrono>
#include <ranges>
#include <utility>

#include "client/core.hpp"
#include "spec/finally.hpp"
#include "spec/fingerprint.hpp"

namespace ringfeed::client {

const Weighted& Core::weighted(const char* caller) const {
  if (const auto* sampler = std::get_if<Weighted>(&options_.sampler)) return *sampler;
  throw ArgumentError(fmt::format("{}: this loader's sampler has no weights. Use sampler=Weighted().", caller));
}

template <class Real>
void Core::set_weights(std::span<const Real> weights) {
  const auto& sampler = weighted("set_weights");
  const auto current = setup();
  const auto lent = session()->ask<wire::Lent>(current, wire::Borrow());
  auto table = make_table("set_weights", weights, sampler, current->found, lent.memory);
  if (!merging_) return ledger_.replace(std::move(table));
  postponed_.emplace_back([this, table] { ledger_.replace(table); });
}

template <class Real>
void Core::update_weights(std::span<const std::int64_t> indices, std::span<const Real> values,
                          std::optional<Stamp> stamp) {
  weighted("update_weights");
  const auto samples = setup()->found.dataset_size;
  check_reports(indices, values, samples);
  if (!merging_) return ledger_.report(indices, values, stamp ? *stamp : ledger_.stamp(), samples);
  postponed_.emplace_back([this, stamp, samples, kept_indices = std::vector(std::from_range, indices),
                           kept_values = std::vector<double>(std::from_range, values)] {
    ledger_.report<double>(kept_indices, kept_values, stamp ? *stamp : ledger_.stamp(), samples);
  });
}

template void Core::set_weights(std::span<const double>);
template void Core::set_weights(std::span<const float>);
template void Core::update_weights(std::span<const std::int64_t>, std::span<const double>, std::optional<Stamp>);
template void Core::update_weights(std::span<const std::int64_t>, std::span<const float>, std::optional<Stamp>);

Weights Core::weights() {
  weighted("weights");
  const auto samples = setup()->found.dataset_size;
  if (!ledger_.merged().table) {
    const auto ones = std::make_shared<const std::vector<double>>(static_cast<std::size_t>(samples), 1.0);
    return {*ones, ones};
  }
  const auto table = std::make_shared<const wire::Blob>(ledger_.merged().table);
  return {spec::WeightTable(table->bytes(), samples).values, table};
}

void Core::sync() {
  if (std::holds_alternative<Weighted>(options_.sampler)) merge(Occasion::merge);
}

bool Core::has_peers() { return setup()->request.batching.world_size > 1; }

bool Core::shares_weights() {
  const auto* sampler = std::get_if<Weighted>(&options_.sampler);
  return sampler != nullptr && !sampler->per_rank && has_peers();
}

/// What a merge would give if no other rank had anything to say.
wire::Merged Core::merge_alone() {
  const auto current = setup();
  if (!ledger_.has_news()) return {ledger_.merged()};
  return session()->ask<wire::Merged>(current, wire::Merge{ledger_.merged(), ledger_.contribution()});
}

void Core::accept(const wire::Merged& merged) {
  ledger_.settle(merged.weights);
  if (merged.refusal) wire::raise(*merged.refusal);
}

wire::Met Core::meet(wire::Offer offer) {
  fixed_placement_ = placement();
  const auto current = setup();
  return session()->meet(current, options_, *fixed_placement_, std::move(offer));
}

void Core::merge(Occasion occasion) {
  const auto begun = std::chrono::steady_clock::now();
  const bool shared = shares_weights();
  const spec::Finally catch_up([this, nested = std::exchange(merging_, true)] {
    merging_ = nested;
    if (nested) return;
    for (const auto& call : std::exchange(postponed_, {})) call();
  });
  if (!shared) accept(merge_alone());
  if (shared || (has_peers() && occasion == Occasion::epoch_start)) {
    wire::Offer offer{.seed = seed_};
    if (shared) offer = {.seed = seed_, .base = ledger_.merged(), .contribution = ledger_.contribution()};
    offer.claims = claims(occasion, offer.base);
    const auto met = meet(std::move(offer));
    seed_ = met.seed;
    if (shared) accept(met.merged);
  }
  const auto seconds = Seconds(std::chrono::steady_clock::now() - begun).count();
  stats_.sync_seconds += seconds;
  if (session_) session_->report({.sync_seconds = seconds});
}

std::vector<spec::Claim> Core::claims(Occasion occasion, const wire::Weights& base) {
  const auto current = setup();
  const auto& found = current->found;
  const auto& batching = current->request.batching;
  return {
      {"where they are", occasion == Occasion::epoch_start ? "begun an epoch" : "ended one or called sync()"},
      {"the epoch", occasion == Occasion::epoch_start ? std::to_string(next_epoch_) : ""},
      {"the batch to resume at", std::to_string(resume_ ? resume_->step : 0)},
      {"the seed", options_.seed ? std::to_string(*options_.seed) : "none"},
      {"the dataset (a random split needs the same seed on every rank)",
       fmt::format("{} samples with fingerprint {}", found.dataset_size, spec::abbreviate(found.fingerprint))},
      {"the sampler or its arguments", "fingerprint " + spec::abbreviate(current->request.sampler.fingerprint())},
      {"the batches",
       fmt::format("batch_size={} drop_last={} even={}", batching.batch_size, batching.drop_last, batching.even)},
      {"the weights (for a set of its own on each rank, use per_rank=True)",
       "fingerprint " + spec::abbreviate(base.table.fingerprint())},
  };
}

}  // namespace ringfeed::client
