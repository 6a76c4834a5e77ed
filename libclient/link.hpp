#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "client/fork_guard.hpp"
#include "client/locate.hpp"
#include "ringfeed/options.hpp"
#include "wire/frames.hpp"

namespace ringfeed::client {

/// How long a wait goes without calling `ClientOptions::on_wait`.
inline constexpr std::chrono::milliseconds wait_slice{100};

void warn(const ClientOptions& options, const std::string& message);

/// The daemon has died, or a signal has shut it down. Another one can carry on.
class Lost : public Absent {
 public:
  Lost(const std::string& what, bool at_work) : Absent(what), at_work(at_work) {}

  bool at_work;  ///< Whether it has died while it may have been working for this client.
};

/// How long a daemon may be silent or away, for a loader with this timeout.
Seconds patience_for(std::optional<Seconds> timeout);

/// A connection to the daemon, for one thread at a time. `on_wait` may make calls of its own, as a Python signal
/// handler does. Once the daemon has gone, every call throws the same DaemonError, which may be a Lost.
class Link {
 public:
  /// A daemon that shows no sign of life for `patience_for(timeout)` counts as hung.
  static std::shared_ptr<Link> open(const ClientOptions& options, IfNone if_none, std::optional<Seconds> timeout = {});
  static std::shared_ptr<Link> open(Endpoint endpoint, const ClientOptions& options, std::optional<Seconds> timeout);
  Link(Endpoint endpoint, ClientOptions options, std::optional<Seconds> timeout);

  /// For handing the link over to another thread.
  void set_options(ClientOptions options) { options_ = std::move(options); }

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

  /// Whether calls would throw Lost. It does not wait.
  bool is_lost();
  const Address& address() const { return address_; }
  bool was_told_of_closing() const { return closing_.has_value(); }
  const std::string& daemon() const { return daemon_; }

 private:
  void send(const wire::Request& request);
  bool receive();
  void await(short events, Seconds& silence);
  [[noreturn]] void fail(const std::string& what, bool lost = false);
  void require_open() const;

  ClientOptions options_;
  const Address address_;
  const Seconds patience_;
  std::optional<ForkGuard> socket_;
  std::string closed_because_;
  bool lost_ = false;
  bool at_work_ = false;
  std::string daemon_;

  wire::FrameReader reader_;
  std::uint32_t last_request_ = 0;
  std::map<std::uint32_t, std::optional<wire::Reply>> awaited_;
  std::optional<wire::Closing> closing_;
};

}  // namespace ringfeed::client
