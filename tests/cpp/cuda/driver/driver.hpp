#pragma once

#include <set>
#include <vector>

namespace ringfeed::test {

/// A stand-in for CUDA's driver on a node with four GPUs. A context, and an event too, is known by its GPU's number.
struct FakeDriver {
  bool is_started = true;
  std::set<int> active;    ///< The GPUs with a context.
  std::vector<int> stack;  ///< The thread's contexts.
  std::set<int> busy;
  int refusal = 0;  ///< What registering memory returns.
  int capture_mode = 0;

  std::set<int> registered, fenced;
  int events = 0;
  bool has_broken_a_capture = false;  ///< If one had been in progress.
};

FakeDriver& fake_driver();

}  // namespace ringfeed::test
