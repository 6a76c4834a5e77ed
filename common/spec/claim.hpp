#pragma once

#include <string>

namespace ringfeed::spec {

/// Something that all ranks at a meeting must have in common, in words fit for an error message.
struct Claim {
  std::string topic;
  std::string value;

  bool operator==(const Claim&) const = default;
};

}  // namespace ringfeed::spec
