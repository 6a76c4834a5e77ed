#pragma once

#include "ringfeed/datasets.hpp"
#include "wire/messages.hpp"

namespace ringfeed::client {

/// A loader as it was described to the daemon, and what the daemon found. An epoch keeps the one it began with.
struct Setup {
  wire::Prepare request;
  wire::Prepared found;
};

/// Checks a dataset, and puts it into `request` with absolute paths. Throws ArgumentError.
void describe_dataset(Dataset dataset, wire::Prepare& request);

}  // namespace ringfeed::client
