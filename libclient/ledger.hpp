#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ringfeed/loader.hpp"
#include "spec/weights.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// Checks one weight per sample of a prepared loader, and copies them into a table. Throws ArgumentError.
template <class Real>
wire::Blob make_table(std::string_view caller, std::span<const Real> weights, const Weighted& sampler,
                      const wire::Prepared& loader, wire::Fd blank = {});

/// Checks one call's reports for a dataset of so many samples. Throws ArgumentError.
template <class Real>
void check_reports(std::span<const std::int64_t> indices, std::span<const Real> values, std::int64_t samples);

/// A rank's weights as last merged, and all that it has said about them since. The daemon keeps neither, so its
/// death loses nothing. A call that throws changes nothing.
class Ledger {
 public:
  const wire::Weights& merged() const { return merged_; }

  void replace(wire::Blob table);
  /// They must have passed `check_reports`.
  template <class Real>
  void report(std::span<const std::int64_t> indices, std::span<const Real> values, Stamp stamp, std::int64_t samples);
  Stamp stamp() { return Stamp{std::uint64_t{merges_} << 56 | spec::make_stamp(step_, 1 + ++calls_)}; }
  void count_batch();

  bool has_reports() const { return !reports_.empty(); }
  bool has_news() const { return has_reports() || bool(replacement_); }
  wire::Contribution contribution() const;

  /// Takes the result of a merge, which acknowledges the contribution.
  void settle(wire::Weights merged);

 private:
  wire::Weights merged_;
  std::uint8_t merges_ = 0;  // Marks stamps, since their steps count from the last merge.

  std::uint64_t step_ = 0;
  std::uint32_t calls_ = 0;  // Numbered from 2, since 1 is for stamps from before the last merge.
  wire::Blob replacement_;
  std::uint64_t replaced_at_ = 0;
  std::vector<spec::Report> reports_;
};

}  // namespace ringfeed::client
