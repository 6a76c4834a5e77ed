#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ringfeed/batch.hpp"
#include "ringfeed/options.hpp"
#include "ringfeed/state.hpp"

namespace ringfeed {

namespace client {
class Core;
struct Pass;
}  // namespace client

/// What a loader has done on this rank.
struct Stats {
  std::int64_t epochs = 0;
  std::int64_t batches = 0;
  std::int64_t samples = 0;
  std::int64_t skipped = 0;  ///< Bad samples that were replaced.
  std::int64_t copied = 0;   ///< Batches that were copied because too many were still held.
  double wait_seconds = 0;   ///< Spent waiting for batches.
  double sync_seconds = 0;   ///< Spent waiting for other ranks and for weight merges.
};

/// Read-only weights, which stay as they are for as long as this object lives.
struct Weights {
  std::span<const double> values;
  std::shared_ptr<const void> owner;
};

/// Orders a rank's reports. See `Loader::stamp`.
enum class Stamp : std::uint64_t {};

/// One pass over the data. Its number, weights and dataset are fixed by the first `next()`.
class Epoch {
 public:
  /// The next batch, or nothing at the end. After a DataError it goes on with the batch that follows.
  std::optional<Batch> next();

  bool has_begun() const;
  /// Whether the next call of `next()` may start or end the epoch, and so merge weights.
  bool at_boundary() const;

  // These take the place of `next()` for a trainer that works on batches before their turn. Such a batch is held: it
  // does not count as delivered, to `Loader::state` and `Loader::stats`, until `advance` is called for it.

  /// The batch after those held, which it holds as well, also if it is a DataError. While any is held, it gives
  /// nothing at a boundary. Nothing while none is held is the epoch's end.
  std::optional<Batch> look_ahead();
  /// Delivers the first batch held. `own` is what the trainer has skipped, copied and waited for it.
  void advance(const Stats& own = {});
  /// Likewise, for a batch that has failed in the trainer.
  void discard();
  /// Lets go of the batches held, so that they come again.
  void rewind();
  std::size_t held() const;
  /// The one sample that takes the place of one that has failed in the trainer, in the `batch`th batch held.
  /// `attempt` counts the substitutes that have failed before it, and must be below 100.
  Batch substitute(std::size_t batch, std::int64_t sample, int attempt);
  /// What `Supplied::keys` gave for the stretch of the order that the latest batch is from.
  std::string keys() const;

 private:
  friend class Loader;
  Epoch(std::shared_ptr<client::Core> core, std::shared_ptr<client::Pass> pass);

  std::shared_ptr<client::Core> core_;
  std::shared_ptr<client::Pass> pass_;
};

/// One rank's handle on a stream of batches. It reaches the daemon at first use. Calls from several threads take turns.
class Loader {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Epoch epoch) : epoch_(std::move(epoch)), batch_(epoch_.next()) {}
    Batch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_.reset();
      batch_ = epoch_.next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !batch_; }

   private:
    Epoch epoch_;
    mutable std::optional<Batch> batch_;
  };

  explicit Loader(Options options);
  Loader(Loader&&) noexcept = default;
  Loader& operator=(Loader&&) noexcept = default;

  /// Each range-for over the loader is one epoch.
  Iterator begin() { return Iterator(iterate()); }
  std::default_sentinel_t end() const { return {}; }
  Epoch iterate();

  /// The first batch of the coming epoch, as far as this rank alone can tell. Advances nothing.
  /// A Supplied sampler is not run for it: the batch then holds the dataset's first samples.
  Batch peek();
  /// An epoch of that batch alone.
  Epoch preview();
  /// This rank's batches in the coming epoch, likewise. Not for a Supplied sampler.
  BatchList peek_order();

  std::int64_t size();          ///< This rank's batches per epoch.
  std::int64_t num_samples();   ///< This rank's samples per epoch. For a Supplied sampler's whole batches, `size()`.
  std::int64_t dataset_size();  ///< The dataset's samples.
  int rank() const;
  int world_size() const;

  /// The epoch in progress, or between epochs the coming one. Epochs count up by themselves.
  std::int64_t epoch() const;
  void set_epoch(std::int64_t epoch);

  /// Replaces all weights from the next epoch on. One rank or several may call it; those that do must agree.
  void set_weights(std::span<const double> weights);
  void set_weights(std::span<const float> weights);
  /// Reports new weights for some samples. The latest report wins, and ties go to the larger value.
  void update_weights(std::span<const std::int64_t> indices, std::span<const double> values,
                      std::optional<Stamp> stamp = {});
  void update_weights(std::span<const std::int64_t> indices, std::span<const float> values,
                      std::optional<Stamp> stamp = {});
  /// The present moment, for a report whose values are not at hand yet, such as losses that are still on a GPU.
  Stamp stamp();
  /// The weights as last merged.
  Weights weights();
  /// Merges all ranks' reports now. Every rank must call it.
  void sync();

  /// Where the latest epoch is. Any rank's state serves all ranks, unless weights are `per_rank`.
  /// With several ranks and unmerged reports it throws: call `sync()` first.
  State state();
  /// Makes the next epoch go on from `state`, on any number of ranks with the same global batch.
  void load_state(const State& state);

  /// These three take effect with the next epoch.
  void set_dataset(Dataset dataset);
  void set_sampler(Sampler sampler);
  void set_stack(bool stack);
  /// For the batches from now on. A ring that is pinned stays so.
  void set_pin_memory(bool pin_memory);
  /// Sets the options of these names late, for a process group that starts after the loader is made.
  /// It has no effect once an epoch has started.
  void place(int rank, int world_size, std::shared_ptr<Store> store);

  Stats stats() const;
  /// Frees the daemon's resources now. Batches stay valid. To free a pinned ring, it waits for the GPU.
  void close();

 private:
  std::shared_ptr<client::Core> core_;
};

/// Has the daemon scan an image folder. Ranks that ask for the same folder share one scan.
Listing list_folder(const std::string& root, const ClientOptions& client = {});

}  // namespace ringfeed
