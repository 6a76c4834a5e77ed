#pragma once

// Clients that break the protocol.

#include <poll.h>
#include <sys/socket.h>

#include <random>

#include "../support/daemon.hpp"
#include "../support/raw_frames.hpp"
#include "spec/encoding.hpp"
#include "wire/ring.hpp"

namespace ringfeed::test {

/// Each call makes a connection of its own, and misbehaves on it.
class Rogues {
 public:
  Rogues(const Options& settings, std::uint64_t seed) : settings_(settings), random_(seed) {}

  void send_garbage() {
    std::string garbage(sizeof(wire::FrameHeader) + random_() % 200, 0);
    std::ranges::generate(garbage, [this] { return static_cast<char>(random_()); });
    expect_hangup(path(), random_() % 2 == 0 ? garbage : framed(garbage));
  }

  void send_too_much() {
    const auto bytes = wire::max_request_bytes + 1 + static_cast<std::uint32_t>(random_() % INT32_MAX);
    expect_hangup(path(), bytes_of({.body_bytes = bytes}));
  }

  /// Sends the beginning of its first request.
  wire::Fd stall_in_handshake() {
    const auto request = hello();
    return connect_and_send(path(), request.substr(0, 1 + random_() % (request.size() - 1)));
  }

  /// Asks until the daemon, whose replies it never reads, has stopped listening.
  wire::Fd stop_reading() const {
    const auto request = hello();
    auto socket = connect_and_send(path(), request);
    for (pollfd room{.fd = socket.get(), .events = POLLOUT}; ::poll(&room, 1, 20) == 1 && room.revents == POLLOUT;)
      ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);
    return socket;
  }

  std::shared_ptr<client::Link> scribble_on_ring() {
    return with_ring([this](const wire::Ring& ring) {
      // Half of the words are zero, which marks a slot as free.
      auto* words = reinterpret_cast<std::uint32_t*>(&ring.header());
      std::generate_n(words, ring.bytes() / sizeof *words, [this] { return random_() % 2 * random_(); });
    });
  }

  /// Gives every slot back many times, whether or not it has been filled.
  std::shared_ptr<client::Link> release_twice() const {
    return with_ring([](const wire::Ring& ring) {
      for (std::uint32_t turn = 0; turn < 200; ++turn) {
        ring.slot(turn / 2 % ring.slots()).state = wire::SlotState::free;
        ring.header().freed.post();
      }
    });
  }

 private:
  static std::string hello() { return framed(wire::pack(wire::Request(wire::Hello())).body); }
  const std::string& path() const { return settings_.client.socket; }

  template <class Abuse>
  std::shared_ptr<client::Link> with_ring(Abuse abuse) const {
    auto link = client::Link::open(settings_.client, client::IfNone::fail);
    link->call(wire::Prepare{.dataset = wire::Blob::copy_of(spec::serialize(settings_.dataset)),
                             .sampler = wire::Blob::copy_of(spec::serialize(settings_.sampler))});
    const auto started = link->call<wire::Started>(wire::Start{.prefetch_next_epoch = true});
    abuse(wire::Ring(started.ring, started.slots, started.slot_bytes));
    return link;
  }

  const Options settings_;
  std::mt19937_64 random_;
};

}  // namespace ringfeed::test
