// What a client and a daemon can send each other. An input's first byte says what the rest is read as.

#include <sys/socket.h>

#include <array>
#include <boost/mp11.hpp>

#include "descriptions.hpp"
#include "wire/frames.hpp"

namespace ringfeed::fuzz {
namespace {

/// One descriptor that a blob may be, and one that it may not.
const std::vector<wire::Fd>& descriptors() {
  static const std::vector fds{wire::Blob::copy_of("bytes").fd(), wire::open_socket()};
  return fds;
}

/// Whatever is understood must be written again in a way that is understood alike.
template <class Message>
void read_message(std::string_view body) {
  const auto packet = wire::pack(wire::unpack<Message>({std::string(body), descriptors()}));
  check(succeeds([&] { check(wire::pack(wire::unpack<Message>(packet)).body == packet.body); }));
}

/// The stream arrives in pieces, whose size its first byte gives.
void read_frames(std::string_view stream) {
  if (stream.empty()) return;
  const std::size_t piece_bytes = 1 + static_cast<unsigned char>(stream.front());
  stream.remove_prefix(1);
  std::array ends{-1, -1};
  check(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const wire::Fd in(ends[0], "open a socket");
  const wire::Fd out(ends[1], "open a socket");
  wire::FrameReader reader(wire::max_request_bytes);
  for (auto unsent = stream; !unsent.empty();) {
    const auto piece = unsent.substr(0, piece_bytes);
    check(::send(out.get(), piece.data(), piece.size(), 0) == std::ssize(piece));
    unsent.remove_prefix(piece.size());
    while (const auto frame = reader.read_some(in.get())) {
      check(stream.substr(sizeof(wire::FrameHeader)).starts_with(frame->packet.body));
      stream.remove_prefix(sizeof(wire::FrameHeader) + frame->packet.body.size());
    }
  }
}

Seeds frames() {
  const auto body = wire::pack(wire::Request()).body;
  const wire::FrameHeader header{.body_bytes = static_cast<std::uint32_t>(body.size())};
  const auto frame = std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
  return {'\x05' + frame + frame};
}

template <class Message>
Seeds one_of_each() {
  Seeds seeds;
  boost::mp11::mp_for_each<Message>([&](const auto& one) { seeds.push_back(wire::pack(Message(one)).body); });
  return seeds;
}

Seeds requests() {
  const auto blob = wire::Blob::copy_of("bytes");
  auto seeds = one_of_each<wire::Request>();
  for (const wire::Request& request :
       {wire::Request(wire::Prepare{.dataset = blob, .witnesses = {{"/data"}}, .sampler = blob}),
        wire::Request(wire::Offer{.claims = {{"epoch", "1"}}, .piece = {.list = blob}}),
        wire::Request(wire::Start{.substitute = wire::Substitute{}})}) {
    seeds.push_back(wire::pack(request).body);
  }
  return seeds;
}

constexpr std::array<Target, 7> kinds{{{"frames", read_frames, frames},
                                       {"request", read_message<wire::Request>, requests},
                                       {"reply", read_message<wire::Reply>, one_of_each<wire::Reply>},
                                       {"dataset", read_dataset, datasets},
                                       {"transforms", read_transforms, transform_lists},
                                       {"sampler", read_sampler, samplers},
                                       {"state", read_state, states}}};

void read_any(std::string_view input) {
  kinds[static_cast<unsigned char>(input[0]) % kinds.size()].run(input.substr(1));
}

Seeds of_all_kinds() {
  Seeds seeds;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (const auto& seed : kinds[kind].seeds()) seeds.push_back(static_cast<char>(kind) + seed);
  }
  return seeds;
}

}  // namespace

constexpr Target messages{"messages", read_any, of_all_kinds};

}  // namespace ringfeed::fuzz
