#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "plan/draft.hpp"
#include "ringfeed/samplers.hpp"
#include "spec/batching.hpp"
#include "spec/rules.hpp"

namespace ringfeed::plan {

/// Makes an epoch's draft. Only a draft of its own order depends on the batching's rank. The weights must outlive it.
using Drafter = std::function<Draft(Dice, std::span<const double> weights, const spec::Batching&)>;

/// A sampler that has been fitted to a dataset, with all that is the same in each epoch worked out.
/// Any number of threads may use it at once.
struct Scheme {
  Drafter draft;
  std::optional<Weighted> weighted;
  bool whole_batches = false;

  /// Ranks with equal dice have the same draft.
  Dice dice(std::uint64_t seed, std::int64_t epoch, int rank) const {
    return {seed, epoch, weighted && weighted->per_rank ? static_cast<std::uint64_t>(rank) + 1 : 0};
  }
};

/// `labels` are the dataset's, if it has any. A Supplied sampler's own drafts are empty. Throws ArgumentError.
Scheme make_scheme(const Sampler& sampler, std::int64_t samples, std::span<const std::int64_t> labels,
                   std::int64_t max_draws = spec::max_samples);

// For make_scheme, which has checked that there is one label, group or length per sample.
Drafter balanced(std::span<const std::int64_t> labels, const PerClass& per_class, std::int64_t max_draws);
Drafter grouped(const Grouped& sampler);
Drafter bucketed(const Bucketed& sampler);

}  // namespace ringfeed::plan
