#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "client/core.hpp"
#include "spec/encoding.hpp"
#include "spec/finally.hpp"

namespace ringfeed::client {

void Core::set_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > std::numeric_limits<std::int64_t>::max() / 2) {
    throw ArgumentError(fmt::format("set_epoch: {} is not an epoch's number.", epoch));
  }
  if (epoch != next_epoch_) resume_.reset();
  next_epoch_ = epoch;
  latest_.reset();
}

/// The coming epoch from its start or from where it is resumed, if `weights` are those of the merge before it.
Cursor Core::coming_epoch(const wire::Blob& weights) {
  const bool supplied = std::holds_alternative<Supplied>(options_.sampler);
  Cursor cursor{.setup = setup()};
  cursor.key = {seed_, next_epoch_, std::holds_alternative<Weighted>(options_.sampler) ? weights : wire::Blob()};
  cursor.end_step = cursor.setup->found.steps;
  cursor.key.piece.last = !supplied;
  spec::WeightTable::check_size(cursor.key.weights.size(), cursor.setup->found.dataset_size);
  if (resume_) {
    if (resume_->dataset != cursor.setup->found.fingerprint) {
      throw ArgumentError("the dataset has changed since a state from the middle of an epoch was loaded.");
    }
    cursor.step = resume_->step;
    cursor.key.weights = resume_->weights;
    if (resume_->piece.list) set_piece(cursor, resume_->piece);
  }
  return cursor;
}

void Core::set_piece(Cursor& cursor, const wire::Piece& piece) {
  cursor.end_step = piece.first_step + measure(cursor.setup, piece.units).steps;
  cursor.key.piece = piece;
  cursor.ticket.reset();
}

void Core::begin_epoch(Pass& pass) {
  fixed_placement_ = placement();
  merge(Occasion::epoch_start);
  const auto& weights = ledger_.merged();
  auto cursor = coming_epoch(weights.table);
  if (const auto* supplied = std::get_if<Supplied>(&options_.sampler)) {
    pass.sampler = *supplied;
  } else {
    // Where the weights changed after one epoch they will again, and working ahead would be in vain.
    cursor.prefetch_next_epoch = last_epochs_weights_.value_or(weights.number) == weights.number;
  }
  last_epochs_weights_ = weights.number;
  pass.cursor = std::make_shared<Cursor>(std::move(cursor));
  latest_ = pass.cursor;
  resume_.reset();
  ++next_epoch_;
  ++stats_.epochs;
}

/// Gets the next piece of a Supplied sampler's order, from rank 0 if the loader is distributed.
void Core::supply(Pass& pass, Cursor& cursor) {
  const auto& batching = cursor.setup->request.batching;
  const auto read = [&] {
    if (!pass.pieces) pass.pieces.emplace(*pass.sampler, cursor.key.epoch, batching, cursor.setup->found.dataset_size);
    return pass.pieces->piece_with(cursor.step);
  };
  if (batching.world_size == 1) return set_piece(cursor, read());

  wire::Offer offer{
      .claims = {{"where they are", fmt::format("come to batch {} of epoch {}", cursor.step, cursor.key.epoch)}}};
  std::exception_ptr thrown;
  try {
    if (batching.rank == 0) offer.piece = read();
  } catch (const std::exception& error) {
    thrown = std::current_exception();
    const std::string_view cause = error.what();
    offer.complaint = fmt::format("the sampler failed on rank 0: {}",
                                  cause.substr(cause.size() - std::min<std::size_t>(cause.size(), 2000)));
  }
  const auto met = meet(std::move(offer));
  if (thrown) std::rethrow_exception(thrown);
  if (!met.complaint.empty()) throw RankError(met.complaint);
  set_piece(cursor, met.piece);
}

std::optional<Batch> Core::next(Pass& pass) {
  if (!pass.held.empty()) throw ArgumentError("next: batches are held. Call advance or rewind first.");
  try {
    auto batch = look_ahead(pass);
    if (batch) advance(pass, Stats());
    return batch;
  } catch (const Error&) {
    if (!pass.held.empty()) advance(pass, {});
    throw;
  }
}

std::optional<Batch> Core::look_ahead(Pass& pass) {
  if (const auto& pinner = Pinner::of_process(); pinner->holds_any() && may_fence()) pinner->fence();
  if (pass.finished) return {};
  if (!pass.cursor) begin_epoch(pass);
  const auto cursor = pass.cursor;
  if (cursor->step >= cursor->end_step && (cursor->held > 0 || pass.is_preview)) return {};
  if (cursor->step >= cursor->end_step && !cursor->is_over()) {
    // What is left of a sampler that has thrown would pass for the epoch's end.
    if (std::exchange(pass.sampler_failed, true))
      throw ArgumentError("this epoch cannot go on, since its sampler failed.");
    supply(pass, *cursor);
    pass.sampler_failed = false;
  }
  if (!cursor->is_over()) {
    Stats counts;
    const spec::Finally hold([&, step = cursor->step] {
      if (cursor->step == step) return;
      pass.held.push_back(counts);
      ++cursor->held;
    });
    return session()->fetch(*cursor, options_.timeout, counts, options_.pin_memory);
  }
  pass.finished = true;
  pass.cursor.reset();
  pass.pieces.reset();
  if (latest_ == cursor) latest_.reset();
  sync();
  return {};
}

void Core::advance(Pass& pass, const std::optional<Stats>& own) {
  if (pass.held.empty()) throw ArgumentError("no batch is held.");
  const auto counts = pass.held.front();
  pass.held.pop_front();
  --pass.cursor->held;
  if (pass.is_preview) return;
  ledger_.count_batch();
  stats_.wait_seconds += counts.wait_seconds;
  if (!own) return;
  stats_.wait_seconds += own->wait_seconds;
  stats_.batches += counts.batches;
  stats_.samples += counts.samples;
  stats_.skipped += counts.skipped + own->skipped;
  stats_.copied += std::max(counts.copied, own->copied);
  if (!session_) return;
  session_->report({.batches = counts.batches,
                    .samples = counts.samples,
                    .skipped = counts.skipped + own->skipped,
                    .wait_seconds = own->wait_seconds});
}

void Core::rewind(Pass& pass) {
  if (pass.held.empty()) return;
  pass.held.clear();
  pass.cursor->step -= std::exchange(pass.cursor->held, 0);
  pass.cursor->ticket.reset();
}

Batch Core::substitute(const Pass& pass, std::size_t batch, wire::Substitute which) {
  if (batch >= pass.held.size()) throw ArgumentError("substitute: that batch is not held.");
  const auto& cursor = *pass.cursor;
  const auto step = cursor.step - cursor.held + static_cast<std::int64_t>(batch);
  return session()->substitute(cursor, step, which, options_.timeout);
}

wire::Blob Core::weights_to_come() {
  const auto merged = merge_alone();
  if (merged.refusal) wire::raise(*merged.refusal);
  return merged.weights.table;
}

Pass Core::preview() {
  auto cursor = coming_epoch(weights_to_come());
  if (cursor.step >= cursor.end_step && !cursor.is_over()) {
    cursor.step = 0;
    set_piece(cursor, first_samples(cursor.setup->request.batching, cursor.setup->found.dataset_size));
  }
  if (cursor.is_over()) throw ArgumentError("peek: this rank has no batch.");
  cursor.end_step = cursor.step + 1;
  return {.cursor = std::make_shared<Cursor>(std::move(cursor)), .is_preview = true};
}

BatchList Core::peek_order() {
  if (std::holds_alternative<Supplied>(options_.sampler)) {
    throw UnsupportedError("the order of your own sampler is known only while the loader runs it. Use return_indices.");
  }
  const auto cursor = coming_epoch(weights_to_come());
  const auto previewed = session()->ask<wire::Previewed>(cursor.setup, wire::Preview{cursor.key});
  return std::get<BatchList>(spec::deserialize<Sampler>(previewed.order.bytes()));
}

}  // namespace ringfeed::client
