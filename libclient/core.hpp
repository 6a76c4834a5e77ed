#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/ledger.hpp"
#include "client/pieces.hpp"
#include "client/placement.hpp"
#include "client/session.hpp"
#include "ringfeed/loader.hpp"

namespace ringfeed::client {

/// The state of one Epoch object.
struct Pass {
  std::shared_ptr<Cursor> cursor;  ///< Set by the first `next()`.
  std::optional<Supplied> sampler;
  std::optional<PieceReader> pieces;
  std::deque<Stats> held;  ///< What each batch that is held will count for.
  bool is_preview = false;
  bool sampler_failed = false;
  bool finished = false;
};

/// A loader's state, which its handle and its epochs share. The members mean what Loader's do.
/// Every call needs `mutex`, which is recursive because `Options::on_wait` may call back.
class Core {
 public:
  explicit Core(Options options);

  std::optional<Batch> next(Pass& pass);
  std::optional<Batch> look_ahead(Pass& pass);
  /// Without `own`, the batch has failed.
  void advance(Pass& pass, const std::optional<Stats>& own);
  static void rewind(Pass& pass);
  Batch substitute(const Pass& pass, std::size_t batch, wire::Substitute which);
  Pass preview();
  BatchList peek_order();
  wire::Measured length();

  /// Describes the loader to the daemon, unless that is done and nothing has changed.
  std::shared_ptr<const Setup> setup();
  Placement placement() const;
  void place(int rank, int world_size, std::shared_ptr<Store> store);
  void set_dataset(Dataset dataset);
  void set_sampler(Sampler sampler);
  void set_stack(bool stack);
  void set_pin_memory(bool pin_memory) { options_.pin_memory = pin_memory; }
  /// See `wire::Prepare::whole`. It comes before the first use.
  void decode_whole_images() { described_.whole = true; }

  std::int64_t epoch() const { return latest_.use_count() > 1 ? latest_->key.epoch : next_epoch_; }
  void set_epoch(std::int64_t epoch);

  template <class Real>
  void set_weights(std::span<const Real> weights);
  template <class Real>
  void update_weights(std::span<const std::int64_t> indices, std::span<const Real> values, std::optional<Stamp> stamp);
  Stamp stamp() { return ledger_.stamp(); }
  Weights weights();
  void sync();

  State state();
  void load_state(const State& state);

  const Stats& stats() const { return stats_; }
  void close();

  std::recursive_mutex mutex;

 private:
  enum class Occasion { epoch_start, merge };

  /// Where the next epoch begins after `load_state`, if that is not its start.
  struct Resume {
    std::int64_t step = 0;
    wire::Blob weights;
    wire::Piece piece;
    std::string dataset;
  };

  std::shared_ptr<Session> session();
  wire::Measured measure(const std::shared_ptr<const Setup>& setup, std::int64_t units);
  bool may_fence() const { return options_.client.may_fence ? options_.client.may_fence() : options_.pin_memory; }
  const Weighted& weighted(const char* caller) const;
  bool has_peers();
  bool shares_weights();

  Cursor coming_epoch(const wire::Blob& weights);
  void begin_epoch(Pass& pass);
  void set_piece(Cursor& cursor, const wire::Piece& piece);
  void supply(Pass& pass, Cursor& cursor);

  wire::Blob weights_to_come();
  wire::Met meet(wire::Offer offer);
  wire::Merged merge_alone();
  void accept(const wire::Merged& merged);
  void merge(Occasion occasion);
  std::vector<spec::Claim> claims(Occasion occasion, const wire::Weights& base);

  Options options_;  // Without the dataset and the weights, once those are in blobs.
  const bool distributed_;
  bool whole_batches_ = false;
  wire::Prepare described_;
  std::shared_ptr<const Setup> setup_;
  std::optional<Placement> fixed_placement_;
  std::shared_ptr<Session> session_;
  bool closed_ = false;

  std::uint64_t seed_;
  std::int64_t next_epoch_ = 0;
  std::shared_ptr<const Cursor> latest_;  // Of the epoch in progress, or of one that was abandoned.
  std::optional<Resume> resume_;
  Ledger ledger_;
  // A merge ends by clearing the ledger, so what `on_wait` says about the weights meanwhile waits for the next.
  bool merging_ = false;
  std::vector<std::function<void()>> postponed_;
  std::optional<std::int64_t> last_epochs_weights_;  // The number of the merge that it began with.
  Stats stats_;
};

}  // namespace ringfeed::client
