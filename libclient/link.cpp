#include "client/link.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "spec/finally.hpp"

namespace ringfeed::client {

using namespace std::chrono_literals;

std::shared_ptr<Link> Link::open(const ClientOptions& options, IfNone if_none, std::optional<Seconds> patience) {
  for (int tries = 1;; ++tries) {
    auto endpoint = locate(options, if_none);
    const bool is_private = endpoint.is_private;
    auto link = std::make_shared<Link>(std::move(endpoint), options, patience);
    try {
      link->daemon_ = link->call<wire::Welcome>(wire::Hello()).daemon;
      return link;
    } catch (const DaemonError&) {
      // A private daemon may have chosen this very moment to exit for idleness.
      if (!is_private || tries == 2) throw;
    }
  }
}

Link::Link(Endpoint endpoint, ClientOptions options, std::optional<Seconds> patience)
    : options_(std::move(options)),
      path_(std::move(endpoint.path)),
      patience_(std::clamp<Seconds>(patience.value_or(60s), 3s, 60s)),
      process_(::getpid()),
      socket_(std::in_place, std::move(endpoint.socket)) {}

bool Link::is_inherited() const { return ::getpid() != process_; }

void Link::close(const std::string& reason) {
  if (socket_) closed_because_ = reason;
  socket_.reset();
}

void Link::require_open() const {
  if (!socket_) throw DaemonError(closed_because_);
}

void Link::fail(const std::string& what) {
  close(fmt::format("the daemon at {} {}", path_, what));
  throw DaemonError(closed_because_);
}

void warn(const ClientOptions& options, const std::string& message) {
  if (options.on_warning) return options.on_warning(message);
  fmt::print(stderr, "ringfeed: {}\n", message);
}

/// Slices are counted, not time: a job that was suspended together with its daemon must go on.
void Link::await(short events, int& silent_slices) {
  pollfd waiting{.fd = socket_->fd(), .events = events, .revents = 0};
  if (::poll(&waiting, 1, wait_slice.count()) == 0 && ++silent_slices * wait_slice > patience_) {
    fail(fmt::format("has shown no sign of life for {:.0f} s.", patience_.count()));
  }
}

void Link::send(const wire::Request& request) {
  require_open();
  auto packet = wire::pack(request);
  if (packet.body.size() > wire::max_request_bytes) {
    throw ArgumentError(fmt::format("a request has {} bytes of names and paths, and the limit is {}.",
                                    packet.body.size(), wire::max_request_bytes));
  }
  wire::FrameWriter writer({++last_request_, std::move(packet)});
  try {
    for (int silent = 0; !writer.write_some(socket_->fd());) await(POLLOUT, silent);
  } catch (const wire::Hangup&) {
    receive();
    fail("has hung up.");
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
    fail(!closing_ ? "has died." : closing_->for_good ? "was stopped." : "has shut down.");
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
  for (int silent = 0; !place->second;) {
    require_open();
    await(POLLIN, silent);
    if (receive()) silent = 0;
    if (const auto now = std::chrono::steady_clock::now(); !place->second && now >= next_check) {
      next_check = now + wait_slice / 2;
      if (options_.on_wait) options_.on_wait();
    }
  }
  if (const auto* failure = std::get_if<wire::Failure>(&*place->second)) wire::raise(*failure);
  return std::move(*place->second);
}

void Link::tell(const wire::Request& request) noexcept {
  try {
    send(request);
  } catch (const std::exception& error) {
    close(error.what());
  }
}

void Link::check() {
  if (options_.on_wait) options_.on_wait();
  receive();
}

}  // namespace ringfeed::client
