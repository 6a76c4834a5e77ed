#include <fmt/core.h>

#include "client/core.hpp"
#include "spec/pages.hpp"

namespace ringfeed::client {
namespace {

std::vector<std::uint8_t> bytes_of(const wire::Blob& blob) { return spec::copy_to_huge_pages(blob.as<std::uint8_t>()); }

wire::Blob blob_of(const std::vector<std::uint8_t>& bytes) {
  return wire::Blob::copy_of(std::as_bytes(std::span(bytes)));
}

wire::Blob table_of(const std::vector<std::uint8_t>& bytes, std::int64_t samples) {
  auto blob = blob_of(bytes);
  spec::check_weights("load_state", spec::WeightTable(blob.bytes(), samples).values);
  return blob;
}

/// The part of a state that says which loader it belongs to.
State identify(const Setup& setup, Placement placement) {
  const auto& batching = setup.request.batching;
  return {.dataset = setup.found.fingerprint,
          .dataset_size = setup.found.dataset_size,
          .sampler = setup.request.sampler.fingerprint(),
          .global_batch = batching.batch_size * batching.world_size,
          .drop_last = batching.drop_last,
          .even = batching.even,
          .rank = placement.rank,
          .world_size = placement.world_size};
}

void check_fit(const State& saved, const State& own, bool per_rank, bool dealt_whole) {
  if (saved.dataset != own.dataset) {
    throw ArgumentError(fmt::format(
        "the state is of another dataset: it had {} samples, and this one has {}{}.", saved.dataset_size,
        own.dataset_size,
        saved.dataset_size == own.dataset_size ? " that differ in their names, labels, values or order" : ""));
  }
  if (per_rank && (saved.rank != own.rank || saved.world_size != own.world_size)) {
    throw ArgumentError(fmt::format(
        "with per_rank=True each rank needs its own state, and rank {} of {} was given that of rank {} of {}.",
        own.rank, own.world_size, saved.rank, saved.world_size));
  }
  if (saved.step < 0) throw ArgumentError("the state is damaged: its step is negative.");
  if (saved.step == 0) return;
  if (saved.sampler != own.sampler || saved.drop_last != own.drop_last || saved.even != own.even) {
    throw ArgumentError(
        "the state is from the middle of an epoch, which needs the same sampler, drop_last and even to go on.");
  }
  if (dealt_whole && saved.world_size != own.world_size) {
    throw ArgumentError(fmt::format(
        "the state is from the middle of an epoch of ready-made batches, which needs its {} ranks to go on.",
        saved.world_size));
  }
  if (saved.global_batch != own.global_batch) {
    throw ArgumentError(fmt::format(
        "the state is from the middle of an epoch in which batch_size times world_size was {}, and it is now {}.",
        saved.global_batch, own.global_batch));
  }
}

}  // namespace

State Core::state() {
  if (shares_weights() && ledger_.has_reports()) {
    throw ArgumentError(
        "this rank has reports that are not merged, and so may the others. Call sync() on every rank before saving.");
  }
  const auto weights = weights_to_come();
  const auto batching = setup()->request.batching;
  // Without padding, only rank 0 is sure to have a batch in the job's last step.
  const bool over = !latest_ || (latest_->is_over() && latest_->held == 0 && (batching.even || batching.rank == 0));
  const auto cursor = over ? coming_epoch(weights) : *latest_;
  auto state = identify(*cursor.setup, placement());
  state.seed = cursor.key.seed;
  state.epoch = cursor.key.epoch;
  state.step = cursor.step - cursor.held;
  state.weights = bytes_of(weights);
  if (state.step == 0) return state;

  if (cursor.key.weights.identity() != weights.identity()) state.epoch_weights = bytes_of(cursor.key.weights);
  if (const auto& piece = cursor.key.piece; piece.list) {
    state.order = {bytes_of(piece.list), piece.units, piece.first_step,
                   piece.first_position, piece.last,  bytes_of(piece.keys)};
  }
  return state;
}

void Core::load_state(const State& state) {
  const auto own = identify(*setup(), placement());
  const auto* sampler = std::get_if<Weighted>(&options_.sampler);
  check_fit(state, own, sampler != nullptr && sampler->per_rank, distributed_ && whole_batches_);
  // Where nothing is dealt, ranks differ by their seeds or their own samplers, and must go on differing.
  const bool same_order = distributed_ || state.rank == own.rank;

  const auto weights = table_of(state.weights, own.dataset_size);
  Resume resume{
      state.step, state.epoch_weights ? table_of(*state.epoch_weights, own.dataset_size) : weights, {}, own.dataset};
  if (const auto& order = state.order; order && same_order && (distributed_ || state.world_size == own.world_size)) {
    resume.piece = {blob_of(order->list),  order->units, order->first_step,
                    order->first_position, order->last,  blob_of(order->keys)};
  }

  set_epoch(state.epoch);
  resume_ = state.step > 0 ? std::optional(resume) : std::nullopt;
  if (sampler != nullptr && (weights || state.sampler == own.sampler)) ledger_.settle({0, weights});
  if (!same_order) return;
  // Not as a seed that was given: states saved before the first meeting differ in it, and rank 0's then counts.
  options_.seed.reset();
  seed_ = state.seed;
}

}  // namespace ringfeed::client
