#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/ledger.hpp"
#include "client/placement.hpp"
#include "client/session.hpp"
#include "ringfeed/loader.hpp"

namespace ringfeed::client {

/// The state of one Epoch object.
struct Pass {
  std::optional<Cursor> cursor;  ///< Set by the first `next()`.
  bool finished = false;
};

/// A loader's state, which its handle and its epochs share. The members mean what Loader's do.
/// Every call needs `mutex`, which is recursive because `Options::on_wait` may call back.
class Core {
 public:
  explicit Core(Options options);

  std::optional<Batch> next(Pass& pass);
  Batch peek();
  std::vector<std::int64_t> peek_indices();

  /// Describes the loader to the daemon, unless that is done and nothing has changed.
  std::shared_ptr<const Setup> setup();
  Placement placement() const;
  void place(int rank, int world_size, std::shared_ptr<Store> store);
  void set_dataset(Dataset dataset);

  std::int64_t epoch() const { return shown_epoch_; }
  void set_epoch(std::int64_t epoch);

  template <class Real>
  void set_weights(std::span<const Real> weights);
  template <class Real>
  void update_weights(std::span<const std::int64_t> indices, std::span<const Real> values, std::optional<Stamp> stamp);
  Stamp stamp() { return ledger_.stamp(); }
  Weights weights();
  void sync();

  const Stats& stats() const { return stats_; }
  void close();

  std::recursive_mutex mutex;

 private:
  enum class Occasion { epoch_start, merge };

  std::shared_ptr<Session> session();
  const Weighted& weighted(const char* caller) const;
  bool has_peers();

  Cursor begin_epoch();
  Cursor preview_cursor();
  wire::Merged merge_alone();
  void accept(const wire::Merged& merged);
  void merge(Occasion occasion);
  std::vector<spec::Claim> claims(Occasion occasion, const wire::Weights& base);

  Options options_;  // Without the dataset and the weights, once those are in blobs.
  const bool distributed_;
  wire::Prepare described_;
  std::shared_ptr<const Setup> setup_;
  std::optional<Placement> fixed_placement_;
  std::shared_ptr<Session> session_;
  bool closed_ = false;

  std::uint64_t seed_;
  std::int64_t next_epoch_ = 0;
  std::int64_t shown_epoch_ = 0;
  Ledger ledger_;
  std::optional<std::int64_t> last_epochs_weights_;  // The number of the merge that it began with.
  Stats stats_;
};

}  // namespace ringfeed::client
