#include "spec/fingerprint.hpp"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ringfeed::spec {

Fingerprint::Fingerprint() : state_(std::make_shared<XXH3_state_t>()) {
  XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

Fingerprint& Fingerprint::add(std::span<const std::byte> part) {
  auto* state = static_cast<XXH3_state_t*>(state_.get());
  const std::uint64_t size = part.size();
  XXH3_128bits_update(state, &size, sizeof size);
  if (size > 0) XXH3_128bits_update(state, part.data(), size);
  return *this;
}

std::string Fingerprint::str() const {
  const auto digest = XXH3_128bits_digest(static_cast<const XXH3_state_t*>(state_.get()));
  return fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
}

}  // namespace ringfeed::spec
