#pragma once

// For clients that write the protocol's bytes themselves.

#include <poll.h>
#include <sys/socket.h>

#include <string>

#include "checks.hpp"
#include "wire/frames.hpp"

namespace ringfeed::test {

inline std::string bytes_of(const wire::FrameHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

inline std::string framed(const std::string& body) {
  return bytes_of({.body_bytes = static_cast<std::uint32_t>(body.size())}) + body;
}

inline wire::Fd connect_and_send(const std::string& path, const std::string& bytes) {
  auto socket = wire::open_socket();
  EXPECT_EQ(wire::connect_socket(socket, path), 0);
  EXPECT_EQ(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  return socket;
}

inline void expect_hangup(const std::string& path, const std::string& bytes) {
  const auto socket = connect_and_send(path, bytes);
  pollfd hangup{.fd = socket.get(), .events = POLLRDHUP};
  EXPECT_EQ(::poll(&hangup, 1, std::chrono::milliseconds(patience).count()), 1) << testing::PrintToString(bytes);
}

}  // namespace ringfeed::test
