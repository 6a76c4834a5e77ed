#include "client/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>
#include <utility>

namespace ringfeed::client {

template <class Real>
wire::Blob make_table(std::string_view caller, std::span<const Real> weights, const Weighted& sampler,
                      const wire::Prepared& loader, wire::Fd blank) {
  spec::check_weight_count(caller, weights.size(), loader.dataset_size, loader.classes);
  // In pieces that stay in the CPU's cache from the check to the copy.
  constexpr std::size_t piece_size = 16384;
  wire::BlobWriter writer(std::move(blank));
  std::vector<double> widened;
  std::int64_t positive = 0;
  for (std::size_t first = 0; first < weights.size(); first += piece_size) {
    const auto given = weights.subspan(first, std::min(piece_size, weights.size() - first));
    std::span<const double> piece;
    if constexpr (std::is_same_v<Real, double>) {
      piece = given;
    } else {
      widened.assign(given.begin(), given.end());
      piece = widened;
    }
    spec::check_weights(caller, piece, static_cast<std::int64_t>(first));
    if (positive == 0 || !sampler.replacement) positive += spec::count_positive(piece);
    writer.append(std::as_bytes(piece));
  }
  const auto draws = spec::draws_from_one_table(sampler, loader.dataset_size, loader.samples);
  spec::check_support(caller, sampler, loader.dataset_size, positive, draws);
  return std::move(writer).finish();
}

template wire::Blob make_table(std::string_view, std::span<const double>, const Weighted&, const wire::Prepared&,
                               wire::Fd);
template wire::Blob make_table(std::string_view, std::span<const float>, const Weighted&, const wire::Prepared&,
                               wire::Fd);

template <class Real>
void check_reports(std::span<const std::int64_t> indices, std::span<const Real> values, std::int64_t samples) {
  if (indices.size() != values.size()) {
    throw ArgumentError(fmt::format("update_weights: got {} values for {} indices.{}", values.size(), indices.size(),
                                    values.size() == 1 ? " For a loss per sample, use reduction=\"none\"." : ""));
  }
  for (std::size_t i = 0; i < indices.size(); ++i) spec::check_report("update_weights", indices[i], values[i], samples);
}

template void check_reports(std::span<const std::int64_t>, std::span<const double>, std::int64_t);
template void check_reports(std::span<const std::int64_t>, std::span<const float>, std::int64_t);

void Ledger::replace(wire::Blob table) {
  replacement_ = std::move(table);
  replaced_at_ = spec::make_stamp(step_, 1 + ++calls_);
  reports_.clear();
}

template <class Real>
void Ledger::report(std::span<const std::int64_t> indices, std::span<const Real> values, Stamp stamp,
                    std::int64_t samples) {
  const auto marked = static_cast<std::uint64_t>(stamp);
  const auto when = marked >> 56 == merges_ ? marked << 8 >> 8 : spec::make_stamp(0, 1);
  if (when <= replaced_at_) return;
  // Room that is not used takes no memory, and growing would copy all reports so far.
  reports_.reserve(static_cast<std::size_t>(std::min<std::int64_t>(samples, 1 << 24)));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    reports_.push_back({indices[i], values[i], when});
  }
}

template void Ledger::report(std::span<const std::int64_t>, std::span<const double>, Stamp, std::int64_t);
template void Ledger::report(std::span<const std::int64_t>, std::span<const float>, Stamp, std::int64_t);

void Ledger::count_batch() {
  ++step_;
  calls_ = 0;
}

wire::Contribution Ledger::contribution() const {
  return {replacement_, spec::step_of(replaced_at_), wire::Blob::copy_of(std::as_bytes(std::span(reports_)))};
}

void Ledger::settle(wire::Weights merged) {
  // Keeping the blob that is already here keeps its mapping and its fingerprint.
  if (merged.table.identity() == merged_.table.identity()) merged.table = merged_.table;
  const std::uint8_t merges = merges_ + 1;
  *this = {};
  merges_ = merges;
  merged_ = std::move(merged);
}

}  // namespace ringfeed::client
