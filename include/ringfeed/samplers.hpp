#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace ringfeed {

/// Every sample once, by index.
struct Sequential {};

/// Every sample once, in a new order each epoch.
struct Shuffled {};

/// Draws samples in proportion to their weights, which may change between epochs.
struct Weighted {
  /// One per sample. Without any, the draw starts uniform, and samples that were never reported take the largest
  /// reported weight, so that none starves.
  std::vector<double> weights;
  std::optional<std::int64_t> num_samples;  ///< Draws per epoch in the whole job. Default: the dataset's size.
  bool replacement = true;
  double floor = 0;       ///< The share of draws that is kept uniform.
  bool per_rank = false;  ///< Each rank draws from weights of its own.
};

/// The size of the smallest class, the mean size rounded down, or the size of the largest.
enum class Quota { min, mean, max };
/// One quota for all classes, or one by label. A class that a map leaves out keeps its size.
using PerClass = std::variant<Quota, std::int64_t, std::map<std::int64_t, std::int64_t>>;

/// A quota of each class per epoch. A sample repeats only after all others of its class have come, across epochs too.
struct Balanced {
  std::vector<std::int64_t> labels;  ///< One per sample. Default: the dataset's.
  PerClass per_class = Quota::mean;
};

/// Every batch comes from one group, and all ranks are on the same group in a step.
struct Grouped {
  std::vector<std::int64_t> groups;  ///< One per sample.
  /// One per group, in ascending order of the groups: each step's group is drawn by them.
  /// Without any, an epoch has every sample once.
  std::vector<double> weights;
};

/// Batches of similar length, which are similar across ranks in a step, and equally many in each epoch.
/// A `batch_size` above 1 limits the samples in a batch as well.
struct Bucketed {
  std::vector<std::int64_t> lengths;  ///< One per sample.
  std::int64_t max_length = 0;        ///< The limit for a batch's samples times its longest length.
};

/// These indices, in this order.
struct IndexList {
  std::vector<std::int64_t> indices;
};

/// These batches, dealt out whole. `batch_size` does not apply.
struct BatchList {
  std::vector<std::vector<std::int64_t>> batches;
};

/// The trainer's own sampler. It runs once an epoch, and for a distributed loader on rank 0 alone. It may be endless.
struct Supplied {
  /// Goes on by at least `count` indices, or by all that are left.
  using Reader = std::function<BatchList(std::int64_t count)>;

  std::function<Reader(std::int64_t epoch)> open;
  /// The indices or batches in an epoch, if known. Only `Loader::size` calls it.
  std::function<std::int64_t()> size;
  bool whole_batches = false;  ///< Whether the reader's batches are kept, or joined and cut by `batch_size`.
  /// For a trainer that fetches all samples itself, by keys that are no indices. The reader gives each key a number
  /// from the dataset's size up, and this encodes the keys of a stretch of the order, or gives nothing if it has none.
  /// Every rank finds the result in `Epoch::keys`, also after a resume.
  std::function<std::string(std::span<const std::int64_t> indices)> keys;
};

using Sampler =
    std::variant<Sequential, Shuffled, Weighted, Balanced, Grouped, Bucketed, IndexList, BatchList, Supplied>;

}  // namespace ringfeed
