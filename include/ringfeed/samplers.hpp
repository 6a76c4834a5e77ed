#pragma once

#include <cstdint>
#include <optional>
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

using Sampler = std::variant<Sequential, Shuffled, Weighted>;

}  // namespace ringfeed
