#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringfeed {

/// A stretch of the order that a Supplied sampler gave, which could not be drawn again.
struct StoredOrder {
  std::vector<std::uint8_t> list;
  std::int64_t units = 0;
  std::int64_t first_step = 0;
  std::int64_t first_position = 0;
  bool last = true;
  std::vector<std::uint8_t> keys;
};

/// All that a loader needs to go on exactly where another one was.
struct State {
  static constexpr int current_version = 1;

  /// For a checkpoint. Every later release reads it.
  std::string to_bytes() const;
  /// Throws ArgumentError.
  static State from_bytes(std::string_view bytes);

  int version = current_version;
  std::string dataset;  ///< A fingerprint.
  std::int64_t dataset_size = 0;
  std::string sampler;  ///< A fingerprint.
  std::int64_t global_batch = 0;
  bool drop_last = false;
  bool even = true;
  int rank = 0;
  int world_size = 1;

  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  std::int64_t step = 0;  ///< The batches of that epoch which have been delivered.

  std::vector<std::uint8_t> weights;                       ///< For the epochs to come.
  std::optional<std::vector<std::uint8_t>> epoch_weights;  ///< Of the epoch in progress, where they differ.
  std::optional<StoredOrder> order;
};

}  // namespace ringfeed
