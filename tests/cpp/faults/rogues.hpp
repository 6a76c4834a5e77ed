#pragma once

// Clients that break the protocol.

#include <poll.h>
#include <sys/socket.h>

#include <random>

#include "../support/daemon.hpp"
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
    expect_hangup(random_() % 2 == 0 ? garbage : header(garbage.size()) + garbage);
  }

  void send_too_much() { expect_hangup(header(wire::max_request_bytes + 1 + random_() % INT32_MAX)); }

  /// Sends the beginning of its first request.
  wire::Fd stall_in_handshake() {
    const auto request = hello();
    return connect_and_send(request.substr(0, 1 + random_() % (request.size() - 1)));
  }

  /// Asks until the daemon, whose replies it never reads, has stopped listening.
  wire::Fd stop_reading() const {
    const auto request = hello();
    auto socket = connect_and_send(request);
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
  static std::string header(std::size_t body_bytes) {
    const wire::FrameHeader header{.body_bytes = static_cast<std::uint32_t>(body_bytes)};
    return {reinterpret_cast<const char*>(&header), sizeof header};
  }
  static std::string hello() {
    const auto body = wire::pack(wire::Request(wire::Hello())).body;
    return header(body.size()) + body;
  }

  wire::Fd connect_and_send(const std::string& bytes) const {
    auto socket = wire::open_socket();
    EXPECT_EQ(wire::connect_socket(socket, settings_.client.socket), 0);
    EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
    return socket;
  }

  void expect_hangup(const std::string& bytes) const {
    const auto socket = connect_and_send(bytes);
    pollfd hangup{.fd = socket.get(), .events = POLLRDHUP};
    EXPECT_EQ(::poll(&hangup, 1, std::chrono::milliseconds(patience).count()), 1) << testing::PrintToString(bytes);
  }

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
