#pragma once

// What each transform asks of its own arguments, wherever it stands.

#include <string>
#include <string_view>

#include "ringfeed/transforms.hpp"

namespace ringfeed::spec {

/// Raises errors that begin with one step's name.
class StepErrors {
 public:
  explicit StepErrors(const Transform& step) : step_(&step) {}

  /// Throws ArgumentError.
  void require(bool holds, std::string_view why) const;
  /// Throws UnsupportedError.
  void support(bool holds, std::string_view why) const;

 private:
  std::string message(std::string_view why) const;

  const Transform* step_;
};

/// Leaves out the steps within `step`.
void check_arguments(const Transform& step);

}  // namespace ringfeed::spec
