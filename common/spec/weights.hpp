#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ringfeed/samplers.hpp"

namespace ringfeed::spec {

/// One sample's new weight, from one rank.
struct Report {
  std::int64_t index = 0;
  double value = 0;
  std::uint64_t stamp = 0;
};

/// Stamps order reports: by the batches delivered since the last merge, then by the calls since that batch, from 1.
/// They leave the top byte free.
constexpr std::uint64_t make_stamp(std::uint64_t step, std::uint32_t call) {
  return step << 24 | std::min<std::uint32_t>(call, 0xff'ffff);
}
constexpr std::uint64_t step_of(std::uint64_t stamp) { return stamp >> 24; }

/// Merged weights as they are stored: a double per sample, then, only while some samples have never been reported,
/// a byte per sample that is 1 for the others, and padding. No bytes at all means uniform weights with no report yet.
struct WeightTable {
  /// Throws ArgumentError unless `bytes` is a table of `samples` weights.
  WeightTable(std::span<const std::byte> bytes, std::int64_t samples);

  static void check_size(std::size_t bytes, std::int64_t samples);
  /// With the padding, which makes the size odd so that no table fits two numbers of samples.
  static constexpr std::size_t flag_bytes(std::size_t samples) { return samples | 1; }

  std::span<const double> values;
  std::span<const std::uint8_t> reported;
};

/// The sum of `weights`, added in the same order on every CPU, or NaN if one of them is negative or NaN.
double sum_of(std::span<const double> weights, double scale = 1);

std::int64_t count_positive(std::span<const double> weights);

/// The draws that an epoch takes from one set of weights, when this rank gets `rank_samples`.
inline std::int64_t draws_from_one_table(const Weighted& sampler, std::int64_t samples, std::int64_t rank_samples) {
  return sampler.per_rank ? rank_samples : sampler.num_samples.value_or(samples);
}

// These throw an ArgumentError that begins with `caller`.

/// Every weight must be finite and not negative. `first` is the index of weights[0].
void check_weights(std::string_view caller, std::span<const double> weights, std::int64_t first = 0);
void check_report(std::string_view caller, std::int64_t index, double value, std::int64_t samples);
/// `classes` is the number of the dataset's classes, or 0.
void check_weight_count(std::string_view caller, std::size_t count, std::int64_t samples, std::int64_t classes);
/// An epoch must be drawable from weights of which `positive` are above zero.
void check_support(std::string_view caller, const Weighted& sampler, std::int64_t samples, std::int64_t positive,
                   std::int64_t draws);

}  // namespace ringfeed::spec
