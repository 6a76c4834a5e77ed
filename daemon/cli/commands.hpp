#pragma once

#include <optional>
#include <string>

namespace ringfeed::cli {

/// What is given here overrides the config file.
struct ServeArguments {
  std::string config;
  std::string socket;
  std::optional<int> workers;
  std::optional<std::string> cache;
  bool is_private = false;
};

// An empty socket is found as a client would find it. Failures are thrown.
void serve(const ServeArguments& arguments);
void status(const std::string& socket, bool as_json);
void stop(const std::string& socket);

}  // namespace ringfeed::cli
