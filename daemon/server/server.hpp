#pragma once

#include "server/config.hpp"

namespace ringfeed::server {

enum class Mode {
  service,
  /// Started by a client. It moves to the background once it listens, may use every CPU that its clients may,
  /// and exits when it has had no client for a while.
  on_demand,
};

/// Runs the daemon until it is stopped or gets SIGTERM or SIGINT. SIGHUP reloads the named datasets.
/// `config.socket` must be an absolute path.
void serve(const Config& config, Mode mode);

}  // namespace ringfeed::server
