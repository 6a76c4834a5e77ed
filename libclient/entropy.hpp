#pragma once

#include <cstdint>
#include <random>

namespace ringfeed::client {

/// Bits from the system, which differ between processes, forked ones too. Never 0, which stands for no id.
inline std::uint64_t random_bits() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace ringfeed::client
