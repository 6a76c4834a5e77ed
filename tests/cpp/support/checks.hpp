#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

namespace ringfeed::test {

using Indices = std::vector<std::int64_t>;

/// How long a test waits for what must happen. Only a failing test gets there.
inline constexpr std::chrono::seconds patience{30};

inline Indices up_to(std::int64_t end) {
  Indices indices(static_cast<std::size_t>(end));
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Whether `action` throws an `Expected` whose message holds `words`.
template <class Expected, class Action>
testing::AssertionResult fails_with(std::string_view words, Action action) {
  try {
    action();
  } catch (const Expected& error) {
    if (std::string_view(error.what()).contains(words)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << words << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Waits for a condition that gives no signal of its own, and returns whether it came true.
template <class Condition>
bool eventually(Condition holds) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace ringfeed::test
