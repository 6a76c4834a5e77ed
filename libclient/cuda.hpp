#pragma once

#include <memory>

#include "client/gpu.hpp"

namespace ringfeed::client {

/// Whether NVIDIA's driver is installed.
bool has_cuda();

/// The GPUs on which this process has a context. It neither starts CUDA nor makes a context, so it touches no GPU of
/// another rank, and a process that has not used CUDA can still fork.
std::shared_ptr<Gpu> open_cuda();

}  // namespace ringfeed::client
