#include "wire/frames.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace ringfeed::wire {
namespace {

/// The arguments of sendmsg and recvmsg: one buffer, and room for descriptors.
struct Envelope {
  Envelope(void* buffer, std::size_t size) : data{buffer, size} {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }

  iovec data;
  msghdr message{};
  alignas(cmsghdr) char control[CMSG_SPACE(max_descriptors * sizeof(int))]{};
};

/// After a failed call: returns if it is worth trying again.
void check_socket_error(std::string_view action) {
  if (errno == EPIPE || errno == ECONNRESET) throw Hangup();
  if (errno != EAGAIN && errno != EINTR) fail(action);
}

}  // namespace

FrameWriter::FrameWriter(Frame frame) : fds_(std::move(frame.packet.fds)) {
  if (frame.packet.body.size() > max_body_bytes || fds_.size() > max_descriptors) {
    throw ArgumentError(fmt::format("a message is above the limit of {} bytes", max_body_bytes));
  }
  const FrameHeader header{.descriptors = static_cast<std::uint16_t>(fds_.size()),
                           .request = frame.request,
                           .body_bytes = static_cast<std::uint32_t>(frame.packet.body.size())};
  bytes_ = std::string(reinterpret_cast<const char*>(&header), sizeof header) + frame.packet.body;
}

bool FrameWriter::write_some(int socket) {
  Envelope envelope(&bytes_[sent_], bytes_.size() - sent_);
  auto* control = CMSG_FIRSTHDR(&envelope.message);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(fds_.size() * sizeof(int));
  for (std::size_t i = 0; i < fds_.size(); ++i) {
    const int fd = fds_[i].get();
    std::memcpy(CMSG_DATA(control) + i * sizeof fd, &fd, sizeof fd);
  }
  envelope.message.msg_controllen = fds_.empty() ? 0 : CMSG_SPACE(fds_.size() * sizeof(int));

  const auto sent = ::sendmsg(socket, &envelope.message, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) {
    check_socket_error("send a message");
    return false;
  }
  fds_.clear();
  sent_ += static_cast<std::size_t>(sent);
  return sent_ == bytes_.size();
}

bool FrameReader::fill(int socket, void* buffer, std::size_t size, std::size_t& filled) {
  while (filled < size) {
    Envelope envelope(static_cast<char*>(buffer) + filled, size - filled);
    const auto got = ::recvmsg(socket, &envelope.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got == 0) throw Hangup();
    if (got < 0) {
      check_socket_error("receive a message");
      return false;
    }
    filled += static_cast<std::size_t>(got);
    const auto* control = CMSG_FIRSTHDR(&envelope.message);
    if (control != nullptr && control->cmsg_type == SCM_RIGHTS) {
      for (std::size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
        int fd = -1;
        std::memcpy(&fd, CMSG_DATA(control) + at, sizeof fd);
        packet_.fds.emplace_back(fd, "receive a descriptor");
      }
    }
    if ((envelope.message.msg_flags & MSG_CTRUNC) != 0 || packet_.fds.size() > max_descriptors) {
      throw DaemonError("cannot receive a message's descriptors: too many files are open (see ulimit -n)");
    }
  }
  return true;
}

std::optional<Frame> FrameReader::read_some(int socket) {
  if (!fill(socket, &header_, sizeof header_, header_filled_)) return {};
  if (header_.magic != FrameHeader().magic) throw DaemonError("the other end of the socket is not ringfeed");
  if (header_.version != protocol_version) {
    throw DaemonError(
        fmt::format("this ringfeed speaks protocol {} and the other end speaks protocol {}. "
                    "Use the same release for the client and the daemon.",
                    protocol_version, header_.version));
  }
  if (header_.body_bytes > limit_) {
    throw DaemonError(fmt::format("a message of {} bytes is too large: the limit is {}", header_.body_bytes, limit_));
  }
  if (header_.descriptors != packet_.fds.size()) throw DaemonError("a message lacks its descriptors");
  packet_.body.resize(header_.body_bytes);
  if (!fill(socket, packet_.body.data(), packet_.body.size(), body_filled_)) return {};
  header_filled_ = body_filled_ = 0;
  return Frame{header_.request, std::exchange(packet_, {})};
}

Fd open_socket() { return {::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a socket"}; }

sockaddr_un socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) {
    throw ArgumentError(fmt::format("the socket path {} has {} bytes, and Linux allows {}", path, path.size(),
                                    sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  return address;
}

int connect_socket(const Fd& socket, const std::string& path) {
  const auto address = socket_address(path);
  return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

}  // namespace ringfeed::wire
