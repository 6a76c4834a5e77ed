#pragma once

#include <future>
#include <ranges>

#include "../daemon/served.hpp"

namespace ringfeed::test {

/// A daemon that is restarted whenever it dies, as under systemd.
class Supervised : public Served {
 protected:
  /// What makes a daemon load shim/shim.cpp.
  static Daemon::Variables with_shim(int die_at_message = 0) {
    return {"LD_PRELOAD=" FAULT_SHIM, fmt::format("DIE_AT_MESSAGE={}", die_at_message),
            "ASAN_OPTIONS=verify_asan_link_order=0:handle_segv=0", "TSAN_OPTIONS=handle_segv=0"};
  }

  /// Returns what `work` does, and counts the daemon's deaths meanwhile. Each new daemon gets `variables`.
  template <class Work>
  auto supervise(const Daemon::Variables& variables, Work work) {
    deaths_ = 0;
    auto result = std::async(std::launch::async, std::move(work));
    while (result.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
      if (!daemon_.has_ended()) continue;
      ++deaths_;
      daemon_.start(variables);
    }
    return result.get();
  }

  int deaths_ = 0;
};

/// Runs epochs in which each sample's pixels become its weight, and returns all pixels and the last weights.
inline std::vector<double> train(Loader& loader, int epochs) {
  std::vector<double> seen;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (const auto& batch : loader) {
      const auto pixels = batch[0].as<std::uint8_t>();
      seen.append_range(pixels);
      loader.update_weights(batch.indices, pixels.first(batch.size()) | std::ranges::to<std::vector<double>>());
    }
  }
  seen.append_range(loader.weights().values);
  return seen;
}

}  // namespace ringfeed::test
