#include "client/pieces.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "spec/encoding.hpp"
#include "spec/rules.hpp"

namespace ringfeed::client {
namespace {

wire::Blob encode(const Sampler& list) {
  spec::validate(list);
  return wire::Blob::copy_of(spec::serialize(list));
}

}  // namespace

PieceReader::PieceReader(const Supplied& sampler, std::int64_t epoch, const spec::Batching& batching,
                         std::int64_t samples)
    : read_(sampler.open(epoch)),
      keys_(sampler.keys),
      whole_batches_(sampler.whole_batches),
      samples_(samples),
      units_per_step_(batching.world_size * (whole_batches_ ? 1 : batching.batch_size)),
      piece_indices_(sampler.size ? 4 * samples + 65536 : samples + 4096) {}

const wire::Piece& PieceReader::piece_with(std::int64_t step) {
  while (!piece_ || (!piece_->last && step >= next_step_)) {
    read_ahead();
    cut_piece();
  }
  return *piece_;
}

/// Two steps at least: one for the piece, and one to show that the epoch goes on after it.
void PieceReader::read_ahead() {
  const auto units = [&] { return whole_batches_ ? std::ssize(batch_sizes_) : std::ssize(indices_); };
  for (auto wanted = piece_indices_; !exhausted_ && wanted > 0; wanted = 2 * units_per_step_ - units()) {
    const auto before = std::ssize(indices_);
    for (const auto& batch : read_(wanted).batches) {
      indices_.append_range(batch);
      if (whole_batches_) batch_sizes_.push_back(std::ssize(batch));
    }
    exhausted_ = std::ssize(indices_) - before < wanted;
  }
}

void PieceReader::cut_piece() {
  auto units = whole_batches_ ? std::ssize(batch_sizes_) : std::ssize(indices_);
  if (!exhausted_) units = (units / units_per_step_ - 1) * units_per_step_;

  const auto count = whole_batches_ ? std::reduce(batch_sizes_.begin(), batch_sizes_.begin() + units) : units;
  const auto indices = std::span(indices_).first(static_cast<std::size_t>(count));
  const auto keys = keys_ ? keys_(indices) : std::string();
  spec::check_indices("sampler", indices, keys.empty() ? samples_ : std::numeric_limits<std::int64_t>::max());

  auto end = indices_.begin();
  wire::Blob list;
  if (whole_batches_) {
    BatchList batches;
    for (const auto size : std::span(batch_sizes_).first(static_cast<std::size_t>(units))) {
      batches.batches.emplace_back(end, end + size);
      end += size;
    }
    list = encode(std::move(batches));
    batch_sizes_.erase(batch_sizes_.begin(), batch_sizes_.begin() + units);
  } else {
    end += units;
    list = encode(IndexList{{indices_.begin(), end}});
  }
  piece_ = {list, units, next_step_, next_position_, exhausted_, wire::Blob::copy_of(keys)};
  next_step_ += units / units_per_step_;
  next_position_ += end - indices_.begin();
  indices_ = {end, indices_.end()};
}

wire::Piece first_samples(const spec::Batching& batching, std::int64_t samples) {
  IndexList list;
  for (std::int64_t i = 0; i < batching.batch_size * batching.world_size && samples > 0; ++i) {
    list.indices.push_back(i % batching.batch_size % samples);
  }
  const auto units = std::ssize(list.indices);
  return {.list = encode(std::move(list)), .units = units};
}

}  // namespace ringfeed::client
