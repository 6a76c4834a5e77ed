#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ringfeed/samplers.hpp"
#include "spec/batching.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// Runs a Supplied sampler for one epoch. A first piece holds the whole epoch of nearly any sampler that ends, so
/// that a saved state has all of it. Where pieces end depends on the global batch, not on the number of ranks.
class PieceReader {
 public:
  PieceReader(const Supplied& sampler, std::int64_t epoch, const spec::Batching& batching, std::int64_t samples);

  /// The piece that holds `step`, or the last one. Steps must not go back. Throws what the sampler throws, and
  /// ArgumentError for a bad index.
  const wire::Piece& piece_with(std::int64_t step);

 private:
  void read_ahead();
  void cut_piece();

  Supplied::Reader read_;
  decltype(Supplied::keys) keys_;
  const bool whole_batches_;
  const std::int64_t samples_;
  const std::int64_t units_per_step_;
  const std::int64_t piece_indices_;

  bool exhausted_ = false;
  std::vector<std::int64_t> indices_;  // Read, and not yet in a piece.
  std::vector<std::int64_t> batch_sizes_;

  std::optional<wire::Piece> piece_;
  std::int64_t next_step_ = 0;
  std::int64_t next_position_ = 0;
};

/// A piece with the dataset's first samples for every rank, which stands in for a sampler that must not run.
wire::Piece first_samples(const spec::Batching& batching, std::int64_t samples);

}  // namespace ringfeed::client
