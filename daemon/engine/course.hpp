#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/crashes.hpp"
#include "plan/plan.hpp"
#include "ringfeed/options.hpp"
#include "sources/source.hpp"
#include "wire/messages.hpp"

namespace ringfeed::engine {

/// All that decides the bytes of one rank's epoch.
struct Course {
  std::shared_ptr<const sources::Source> source;
  plan::Plan plan;
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
  int augmentation_rank = 0;
  OnError on_error = OnError::raise;
  bool stack = true;
  std::optional<wire::Substitute> substitute;  ///< If set, the course is one batch of this sample alone.
  std::shared_ptr<cache::Interest> interest;   ///< Null without the cache. It changes no byte.
  std::shared_ptr<const Crashes> crashes;      ///< Null for a client that keeps no log of them.
};

}  // namespace ringfeed::engine
