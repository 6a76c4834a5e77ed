#pragma once

#include <span>

#include "server/setup.hpp"
#include "wire/messages.hpp"

namespace ringfeed::server {

/// Merges the contributions, which are given by rank, into `base`. Where nothing is to be computed, the result is
/// a blob that was passed in. Unusable contributions give a refusal, not an exception.
wire::Merged merge_weights(const Setup& setup, const wire::Weights& base,
                           std::span<const wire::Contribution> contributions);

}  // namespace ringfeed::server
