#pragma once

// Packets on a stream socket. Neither class ever blocks: the caller waits for the socket in its own way.

#include <sys/un.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "ringfeed/error.hpp"
#include "wire/messages.hpp"

namespace ringfeed::wire {

/// Comes before each body. It is the same in every protocol version, so that any two can tell that they differ.
struct FrameHeader {
  std::uint32_t magic = 0x44454652;  // "RFED"
  std::uint16_t version = protocol_version;
  std::uint16_t descriptors = 0;
  std::uint32_t request = 0;  ///< Numbers a request, and is repeated in its replies.
  std::uint32_t body_bytes = 0;
};

/// Requests are small, since the daemon reads them all on one thread. What is large travels in blobs.
inline constexpr std::uint32_t max_request_bytes = 128 << 10;
inline constexpr std::uint32_t max_body_bytes = 8 << 20;
inline constexpr std::size_t max_descriptors = 8;

/// The peer has closed its end.
class Hangup : public DaemonError {
 public:
  Hangup() : DaemonError("the connection was closed") {}
};

struct Frame {
  std::uint32_t request = 0;
  Packet packet;
};

class FrameWriter {
 public:
  explicit FrameWriter(Frame frame);

  /// Sends what the socket takes, and returns whether all is sent. Throws Hangup.
  bool write_some(int socket);

 private:
  std::string bytes_;
  std::vector<Fd> fds_;
  std::size_t sent_ = 0;
};

class FrameReader {
 public:
  explicit FrameReader(std::uint32_t limit = max_body_bytes) : limit_(limit) {}

  /// Returns a frame once it is whole. After it has thrown, the connection is of no more use.
  std::optional<Frame> read_some(int socket);

 private:
  bool fill(int socket, void* buffer, std::size_t size, std::size_t& filled);

  std::uint32_t limit_;
  FrameHeader header_;
  std::size_t header_filled_ = 0;
  Packet packet_;
  std::size_t body_filled_ = 0;
};

/// A new stream socket that is closed on exec and never blocks.
Fd open_socket();
/// Throws ArgumentError if the path does not fit.
sockaddr_un socket_address(const std::string& path);
/// Returns 0, or the errno.
int connect_socket(const Fd& socket, const std::string& path);

}  // namespace ringfeed::wire
