#include "spec/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "ringfeed/error.hpp"
#include "spec/rules.hpp"

namespace ringfeed::spec {
namespace {

// The compiler's own vector type: it does not reorder a scalar sum by itself, and these lanes fix the order.
using Pair = double __attribute__((vector_size(16)));
using PairMask = std::int64_t __attribute__((vector_size(16)));

Pair load_pair(const double* from) {
  Pair pair;
  std::memcpy(&pair, from, sizeof pair);
  return pair;
}

bool is_weight(double value) { return value >= 0 && std::isfinite(value); }

[[noreturn]] void refuse(std::string_view caller, std::int64_t index, double value) {
  throw ArgumentError(
      fmt::format("{}: the weight at index {} is {}. Weights must be finite and not negative.", caller, index, value));
}

}  // namespace

void WeightTable::check_size(std::size_t bytes, std::int64_t samples) {
  const auto count = static_cast<std::size_t>(samples);
  if (bytes == 0 || bytes == count * sizeof(double) || bytes == count * sizeof(double) + flag_bytes(count)) return;
  throw ArgumentError(fmt::format(
      "the weights were made for a dataset of another size, and it now has {} samples. Call set_weights.", samples));
}

WeightTable::WeightTable(std::span<const std::byte> bytes, std::int64_t samples) {
  check_size(bytes.size(), samples);
  if (bytes.empty()) return;
  values = {reinterpret_cast<const double*>(bytes.data()), static_cast<std::size_t>(samples)};
  const auto rest = bytes.subspan(values.size_bytes());
  if (!rest.empty()) reported = {reinterpret_cast<const std::uint8_t*>(rest.data()), values.size()};
}

double sum_of(std::span<const double> weights, double scale) {
  Pair sums[4] = {};
  PairMask negative = {};
  std::size_t i = 0;
  for (; i + 8 <= weights.size(); i += 8) {
    for (std::size_t lane = 0; lane < 4; ++lane) {
      const Pair pair = load_pair(&weights[i + 2 * lane]);
      sums[lane] += pair * scale;
      negative |= pair < 0;
    }
  }
  const Pair both = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double sum = both[0] + both[1];
  bool bad = (negative[0] | negative[1]) != 0;
  for (; i < weights.size(); ++i) {
    sum += weights[i] * scale;
    bad |= weights[i] < 0;
  }
  return bad ? std::numeric_limits<double>::quiet_NaN() : sum;
}

std::int64_t count_positive(std::span<const double> weights) {
  PairMask minus_count = {};
  std::size_t i = 0;
  for (; i + 2 <= weights.size(); i += 2) minus_count += load_pair(&weights[i]) > 0;
  return (i < weights.size() && weights[i] > 0 ? 1 : 0) - minus_count[0] - minus_count[1];
}

void check_weights(std::string_view caller, std::span<const double> weights, std::int64_t first) {
  if (std::isfinite(sum_of(weights))) return;
  const auto bad = std::ranges::find_if_not(weights, is_weight);
  if (bad != weights.end()) refuse(caller, first + (bad - weights.begin()), *bad);
}

void check_report(std::string_view caller, std::int64_t index, double value, std::int64_t samples) {
  if (index < 0 || index >= samples) check_indices(caller, {&index, 1}, samples);
  if (!is_weight(value)) refuse(caller, index, value);
}

void check_weight_count(std::string_view caller, std::size_t count, std::int64_t samples, std::int64_t classes) {
  if (std::cmp_equal(count, samples)) return;
  throw ArgumentError(fmt::format("{}: got {} weights for {} samples. {}", caller, count, samples,
                                  count > 0 && std::cmp_equal(count, classes)
                                      ? "That is one per class: use ringfeed.Balanced, or weights[targets]."
                                      : "Give one per sample."));
}

void check_support(std::string_view caller, const Weighted& sampler, std::int64_t samples, std::int64_t positive,
                   std::int64_t draws) {
  if (positive == 0) throw ArgumentError(fmt::format("{}: all weights are zero, so nothing can be drawn.", caller));
  const auto drawable = sampler.floor > 0 ? samples : positive;
  if (!sampler.replacement && draws > drawable) {
    throw ArgumentError(
        fmt::format("{}: cannot draw {} samples without replacement when only {} have a weight above zero. "
                    "Lower num_samples, or set replacement=True.",
                    caller, draws, drawable));
  }
}

}  // namespace ringfeed::spec
