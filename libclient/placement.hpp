#pragma once

#include <string>

#include "ringfeed/options.hpp"

namespace ringfeed::client {

/// Which rank this process is.
struct Placement {
  int rank = 0;
  int world_size = 1;
};

/// From the options, else torchrun's variables, else those of srun. Throws ArgumentError.
Placement find_placement(const Options& options);

/// Text that this job's ranks have in common, and that the user's other jobs and earlier attempts do not have.
std::string identify_job(const Options& options);
/// What people know the job by. Without a store, that is what identifies it.
std::string label_job(const Options& options);

}  // namespace ringfeed::client
