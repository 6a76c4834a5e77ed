#include "client/link.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "spec/finally.hpp"

namespace ringfeed::client {

using namespace std::chrono_literals;

Seconds patience_for(std::optional<Seconds> timeout) { return std::clamp<Seconds>(timeout.value_or(60s), 3s, 60s); }

std::shared_ptr<Link> Link::open(const ClientOptions& options, IfNone if_none, std::optional<Seconds> timeout) {
  return open(locate(options, if_none), options, timeout);
}

std::shared_ptr<Link> Link::open(Endpoint endpoint, const ClientOptions& options, std::optional<Seconds> timeout) {
  auto link = std::make_shared<Link>(std::move(endpoint), options, timeout);
  link->daemon_ = link->call<wire::Welcome>(wire::Hello()).daemon;
  return link;
}

Link::Link(Endpoint endpoint, ClientOptions options, std::optional<Seconds> timeout)
    : options_(std::move(options)),
      address_(std::move(endpoint.address)),
      patience_(patience_for(timeout)),
      socket_(std::in_place, std::move(endpoint.socket)) {}

void Link::close(const std::string& reason) {
  if (socket_ || lost_) closed_because_ = reason;
  lost_ = false;
  socket_.reset();
}

void Link::require_open() const {
  if (lost_) throw Lost(closed_because_, at_work_ && !closing_);
  if (!socket_) throw DaemonError(closed_because_);
}

void Link::fail(const std::string& what, bool lost) {
  close(fmt::format("the daemon at {} {}", address_.path, what));
  lost_ = lost;
  require_open();
  std::unreachable();
}

bool Link::is_lost() try {
  if (socket_) receive();
  return lost_;
} catch (const DaemonError&) {
  return lost_;
}

void warn(const ClientOptions& options, const std::string& message) {
  if (options.on_warning) return options.on_warning(message);
  fmt::print(stderr, "ringfeed: {}\n", message);
}

/// A wait counts for a slice at most: a job that was suspended together with its daemon must go on. One that a signal
/// cuts short counts too, or a profiler's timer would hide that the daemon hangs.
void Link::await(short events, Seconds& silence) {
  pollfd waiting{.fd = socket_->fd(), .events = events, .revents = 0};
  const auto start = std::chrono::steady_clock::now();
  if (::poll(&waiting, 1, wait_slice.count()) > 0) return;
  silence += std::min<Seconds>(std::chrono::steady_clock::now() - start, wait_slice);
  if (silence > patience_) fail(fmt::format("has shown no sign of life for {:.0f} s.", patience_.count()));
}

void Link::send(const wire::Request& request) {
  require_open();
  auto packet = wire::pack(request);
  if (packet.body.size() > wire::max_request_bytes) {
    throw ArgumentError(fmt::format("a request has {} bytes of names and paths, and the limit is {}.",
                                    packet.body.size(), wire::max_request_bytes));
  }
  at_work_ = !std::holds_alternative<wire::Await>(request) && !std::holds_alternative<wire::Linger>(request);
  wire::FrameWriter writer({++last_request_, std::move(packet)});
  try {
    for (Seconds silence{}; !writer.write_some(socket_->fd());) await(POLLOUT, silence);
  } catch (const wire::Hangup&) {
    receive();
    fail("has hung up.", true);
  }
}

/// Takes in all that has arrived, and returns whether anything had.
bool Link::receive() {
  require_open();
  bool heard = false;
  try {
    while (const auto frame = reader_.read_some(socket_->fd())) {
      heard = true;
      auto reply = wire::unpack<wire::Reply>(frame->packet);
      if (const auto* closing = std::get_if<wire::Closing>(&reply)) closing_ = *closing;
      if (const auto* refusal = std::get_if<wire::Failure>(&reply); refusal != nullptr && frame->request == 0)
        wire::raise(*refusal);
      const auto place = awaited_.find(frame->request);
      if (place == awaited_.end() || place->second || closing_ || std::holds_alternative<wire::Working>(reply))
        continue;
      place->second = std::move(reply);
      return true;
    }
  } catch (const wire::Hangup&) {
    if (closing_ && closing_->for_good) fail("was stopped.");
    fail(closing_ ? "has shut down." : "has died.", true);
  } catch (const Error& error) {
    fail(fmt::format("cannot be used: {}", error.what()));
  }
  return heard;
}

wire::Reply Link::call(const wire::Request& request) {
  send(request);
  const auto place = awaited_.try_emplace(last_request_).first;
  const spec::Finally forget([&] { awaited_.erase(place); });
  auto next_check = std::chrono::steady_clock::now() + wait_slice / 2;
  for (Seconds silence{}; !place->second;) {
    require_open();
    await(POLLIN, silence);
    if (receive()) silence = {};
    if (const auto now = std::chrono::steady_clock::now(); !place->second && now >= next_check) {
      next_check = now + wait_slice / 2;
      if (options_.on_wait) options_.on_wait();
    }
  }
  require_open();  // A call from `on_wait` may have moved on to another daemon, which knows nothing of this reply.
  if (const auto* failure = std::get_if<wire::Failure>(&*place->second)) wire::raise(*failure);
  return std::move(*place->second);
}

void Link::tell(const wire::Request& request) noexcept {
  try {
    send(request);
  } catch (const std::exception& error) {
    if (socket_) close(error.what());
  }
}

void Link::check() {
  if (options_.on_wait) options_.on_wait();
  receive();
}

}  // namespace ringfeed::client
