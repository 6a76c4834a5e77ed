#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ringfeed::cli {

/// What is given here overrides the config file.
struct ServeArguments {
  std::string config;
  std::optional<int> workers;
  std::optional<std::string> cache;
  bool is_private = false;
};

struct TopArguments {
  double interval = 1;
  std::optional<int> count;  ///< Default: without end on a terminal, else 1.
};

/// Which dataset to read.
struct Target {
  std::vector<std::string> words;  ///< One name or folder, or any number of tars, patterns or arrays.
  std::string config;              ///< Where to look a name up. Default: in the daemon.
  std::string transform;           ///< In YAML.
};

struct PreviewArguments {
  std::string output;
  int count = 24;
  std::uint64_t seed = 0;
};

// An empty socket is found as a client would find it. Failures are thrown.
void serve(const std::string& socket, const ServeArguments& arguments);
void status(const std::string& socket, bool as_json);
void top(const std::string& socket, const TopArguments& arguments);
void stop(const std::string& socket);
/// Returns whether every sample is good.
bool check(const std::string& socket, const Target& target);
void preview(const std::string& socket, const Target& target, const PreviewArguments& arguments);

}  // namespace ringfeed::cli
