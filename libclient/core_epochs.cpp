#include <fmt/core.h>

#include <limits>

#include "client/core.hpp"

namespace ringfeed::client {

void Core::set_epoch(std::int64_t epoch) {
  if (epoch < 0 || epoch > std::numeric_limits<std::int64_t>::max() / 2) {
    throw ArgumentError(fmt::format("set_epoch: {} is not an epoch's number.", epoch));
  }
  shown_epoch_ = next_epoch_ = epoch;
}

Cursor Core::begin_epoch() {
  fixed_placement_ = placement();
  merge(Occasion::epoch_start);
  const auto& weights = ledger_.merged();
  // Where the weights changed after one epoch they will again, and working ahead would be in vain.
  const bool steady = last_epochs_weights_.value_or(weights.number) == weights.number;
  last_epochs_weights_ = weights.number;
  Cursor cursor{.setup = setup(), .key = {seed_, next_epoch_, weights.table}, .prefetch_next_epoch = steady};
  shown_epoch_ = next_epoch_++;
  ++stats_.epochs;
  return cursor;
}

std::optional<Batch> Core::next(Pass& pass) {
  if (pass.finished) return {};
  if (!pass.cursor) pass.cursor = begin_epoch();
  auto& cursor = *pass.cursor;
  if (cursor.step < cursor.setup->found.steps) {
    const std::shared_ptr<void> count(nullptr, [&, step = cursor.step](void*) {
      if (cursor.step != step) ledger_.count_batch();
    });
    return session()->fetch(cursor, options_.timeout, stats_);
  }
  pass = {.finished = true};
  shown_epoch_ = next_epoch_;
  sync();
  return {};
}

Cursor Core::preview_cursor() {
  const auto merged = merge_alone();
  if (merged.refusal) wire::raise(*merged.refusal);
  return {.setup = setup(), .key = {seed_, next_epoch_, merged.weights.table}};
}

Batch Core::peek() {
  auto cursor = preview_cursor();
  if (cursor.setup->found.steps == 0) throw ArgumentError("peek: this rank has no batch.");
  Stats uncounted;
  return session()->fetch(cursor, options_.timeout, uncounted);
}

std::vector<std::int64_t> Core::peek_indices() {
  const auto cursor = preview_cursor();
  const auto session = this->session();
  session->use(cursor.setup);
  const auto previewed = session->link().call<wire::Previewed>(wire::Preview{cursor.key});
  const auto indices = previewed.indices.as<std::int64_t>();
  return {indices.begin(), indices.end()};
}

}  // namespace ringfeed::client
