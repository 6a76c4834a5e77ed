#pragma once

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "checks.hpp"
#include "client/link.hpp"
#include "scratch.hpp"

namespace ringfeed::test {

/// A daemon process on a socket of its own. Unless it was killed, it must exit cleanly and take its socket along,
/// so a sanitizer's report in the daemon fails the test. It ends with the thread that has started it.
class Daemon {
 public:
  static constexpr int slots = 5;
  using Variables = std::vector<std::string>;

  explicit Daemon(int workers = 2)
      : config_(folder_.write("config.yaml",
                              fmt::format("{{workers: {}, log_level: error, rings: {{slots: {}}}}}", workers, slots))) {
    start();
  }
  ~Daemon() { terminate(); }

  /// After it has ended. `variables` are NAME=VALUE.
  void start(const Variables& variables = {}) {
    std::vector<const char*> environment;
    for (const auto& variable : variables) environment.push_back(variable.c_str());
    for (auto* const* variable = environ; *variable != nullptr; ++variable) environment.push_back(*variable);
    environment.push_back(nullptr);
    process_ = ::fork();
    if (process_ < 0) wire::fail("start the daemon");
    if (process_ == 0) {
      const rlimit no_core{};
      ::setrlimit(RLIMIT_CORE, &no_core);
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::execle(RINGFEED_PROGRAM, "ringfeed", "serve", "--socket", socket_.c_str(), "--config", config_.c_str(), nullptr,
               environment.data());
      ::_exit(127);
    }
    EXPECT_TRUE(eventually([this] { return wire::connect_socket(wire::open_socket(), socket_) == 0 || has_ended(); }));
  }

  const std::string& socket() const { return socket_; }
  pid_t process() const { return process_; }

  std::shared_ptr<client::Link> link() const { return client::Link::open({.socket = socket_}, client::IfNone::fail); }
  wire::DaemonStatus status() const { return link()->call<wire::DaemonStatus>(wire::Status()); }

  /// Counts the process's "fd" or "task" entries.
  std::int64_t count(const char* what) const {
    return std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/{}", process_, what)), {});
  }

  bool has_ended() {
    if (process_ != 0 && ::waitpid(process_, nullptr, WNOHANG) == process_) process_ = 0;
    return process_ == 0;
  }

  void terminate() {
    if (process_ == 0) return;
    EXPECT_EQ(end(SIGTERM), 0) << "the daemon's wait status";
    EXPECT_NE(::access(socket_.c_str(), F_OK), 0);
  }
  void kill() { EXPECT_EQ(end(SIGKILL), SIGKILL) << "the daemon's wait status"; }
  void restart(int signal = SIGKILL) {
    signal == SIGKILL ? kill() : terminate();
    start();
  }

 private:
  int end(int signal) {
    const auto process = std::exchange(process_, 0);
    int status = -1;
    if (process > 0 && ::kill(process, signal) == 0) TEMP_FAILURE_RETRY(::waitpid(process, &status, 0));
    return status;
  }

  const Scratch folder_;
  const std::string config_;
  const std::string socket_ = folder_.path("socket");
  pid_t process_ = 0;
};

}  // namespace ringfeed::test
