#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "cache/demand.hpp"
#include "cache/shelf.hpp"

namespace ringfeed::cache {

/// What is kept of an image.
enum class Kind : std::uint8_t { pixels, entry_points };

/// Says what entries are worth at this moment: the time that each can be expected to save per byte, where 1 is that of
/// a photo's pixels under uniform sampling. Entries have no priority of their own that could go out of date.
class Appraisal {
 public:
  /// Datasets that have not been drawn from since `long_ago` are worth nothing, like those that have no loader.
  explicit Appraisal(Clock::time_point long_ago) : long_ago_(long_ago) {}

  double worth(Kind kind, const Entry& entry);

 private:
  Clock::time_point long_ago_;
  std::map<std::shared_ptr<const Demand>, std::shared_ptr<const Demand::Outlook>> outlooks_;
};

}  // namespace ringfeed::cache
