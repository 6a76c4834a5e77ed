#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/fork_guard.hpp"
#include "client/locate.hpp"
#include "ringfeed/options.hpp"
#include "wire/frames.hpp"

namespace ringfeed::client {

/// How long a wait goes without calling `ClientOptions::on_wait`.
inline constexpr std::chrono::milliseconds wait_slice{100};

void warn(const ClientOptions& options, const std::string& message);

/// A connection to the daemon, for one thread at a time. `on_wait` may make calls of its own, as a Python signal
/// handler does. Once the daemon has gone, every call throws the same DaemonError.
class Link {
 public:
  /// A daemon that shows no sign of life for `patience` counts as hung.
  static std::shared_ptr<Link> open(const ClientOptions& options, IfNone if_none, std::optional<Seconds> patience = {});
  Link(Endpoint endpoint, ClientOptions options, std::optional<Seconds> patience);

  /// Throws what the daemon threw.
  wire::Reply call(const wire::Request& request);
  template <class Answer>
  Answer call(const wire::Request& request) {
    auto reply = call(request);
    if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
    throw DaemonError("the daemon gave a reply of the wrong kind");
  }
  /// Sends a request whose reply does not matter, if the daemon is still there.
  void tell(const wire::Request& request) noexcept;

  /// For waits outside the socket: calls `on_wait`, and throws if the daemon has gone.
  void check();
  void warn(const std::string& message) const { client::warn(options_, message); }
  /// Hangs up. Calls then throw `reason`.
  void close(const std::string& reason);

  /// Whether this process is a forked child of the one that connected.
  bool is_inherited() const;
  bool was_told_of_closing() const { return closing_.has_value(); }
  const std::string& daemon() const { return daemon_; }

 private:
  void send(const wire::Request& request);
  bool receive();
  void await(short events, int& silent_slices);
  [[noreturn]] void fail(const std::string& what);
  void require_open() const;

  const ClientOptions options_;
  const std::string path_;
  const Seconds patience_;
  const pid_t process_;
  std::optional<ForkGuard> socket_;
  std::string closed_because_;
  std::string daemon_;

  wire::FrameReader reader_;
  std::uint32_t last_request_ = 0;
  std::map<std::uint32_t, std::optional<wire::Reply>> awaited_;
  std::optional<wire::Closing> closing_;
};

}  // namespace ringfeed::client
