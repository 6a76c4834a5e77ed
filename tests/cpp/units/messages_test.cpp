#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "../support/checks.hpp"
#include "spec/encoding.hpp"
#include "spec/random.hpp"
#include "spec/rules.hpp"
#include "wire/frames.hpp"
#include "wire/memory.hpp"

namespace ringfeed::test {
namespace {

std::string text_of(const wire::Blob& blob) {
  const auto letters = blob.as<char>();
  return {letters.begin(), letters.end()};
}

wire::Offer sample_offer() {
  return {.meeting = std::int64_t{1} << 40,
          .rank = 3,
          .claims = {{"not UTF-8", "\xff\xfe"}},
          .seed = UINT64_MAX,
          .base = {5, wire::Blob::copy_of("table")},
          .contribution = {.reports = wire::Blob::copy_of("reports")}};
}

TEST(Messages, ARequestCrossesASocketWithItsBlobs) {
  std::array<int, 2> ends{-1, -1};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  wire::Fd near(ends[0], "connect");
  const wire::Fd far(ends[1], "connect");
  const auto sent = sample_offer();
  wire::FrameReader reader;
  EXPECT_FALSE(reader.read_some(far.get()));
  ASSERT_TRUE(wire::FrameWriter({9, wire::pack(wire::Request(sent))}).write_some(near.get()));

  const auto frame = reader.read_some(far.get()).value();
  const auto got = std::get<wire::Offer>(wire::unpack<wire::Request>(frame.packet));
  EXPECT_EQ(frame.request, 9);
  EXPECT_EQ(std::tie(got.meeting, got.rank, got.claims, got.seed, got.base.number),
            std::tie(sent.meeting, sent.rank, sent.claims, sent.seed, sent.base.number));
  EXPECT_EQ(got.base.table.identity(), sent.base.table.identity());
  EXPECT_EQ(text_of(got.contribution.reports), "reports");
  EXPECT_FALSE(got.contribution.replacement);
  near = {};
  EXPECT_THROW(reader.read_some(far.get()), wire::Hangup);
}

TEST(Messages, AFailureKeepsItsTypeAndText) {
  const auto packet = wire::pack(wire::Reply(wire::Failure{wire::FailureKind::data, "a bad file"}));
  EXPECT_TRUE(fails_with<DataError>("a bad file",
                                    [&] { wire::raise(std::get<wire::Failure>(wire::unpack<wire::Reply>(packet))); }));
}

TEST(Messages, MalformedBodiesAreRefused) {
  const auto good = wire::pack(wire::Request(sample_offer()));
  std::vector<wire::Packet> packets{
      {good.body},                       // Without its descriptors.
      {good.body + '\0', good.fds},      // With a byte too many.
      {std::string(1'000'000, '\x91')},  // Lists in lists.
      {"\xdd\xff\xff\xff\xff"},          // A list that claims 2^32 entries.
      wire::pack(wire::Reply(wire::Done())),
  };
  for (std::size_t size = 0; size < good.body.size(); ++size) packets.push_back({good.body.substr(0, size), good.fds});
  for (const auto& packet : packets) EXPECT_THROW(wire::unpack<wire::Request>(packet), ArgumentError);
}

TEST(Messages, ADamagedBodyIsRefusedOrReadAsARequestOfTheSameKind) {
  const auto good = wire::pack(wire::Request(sample_offer()));
  spec::Random random(1, 0, spec::Purpose::order);
  for (int attempt = 0; attempt < 1000; ++attempt) {
    auto packet = good;
    packet.body[random.below(packet.body.size())] = static_cast<char>(random.bits());
    try {
      EXPECT_TRUE(std::holds_alternative<wire::Offer>(wire::unpack<wire::Request>(packet)));
    } catch (const ArgumentError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
}

TEST(Blobs, CannotBeChangedAndAreComparedByContent) {
  const auto blob = wire::Blob::copy_of("abc");
  EXPECT_EQ(::pwrite(blob.fd().get(), "x", 1, 0), -1);
  EXPECT_EQ(::ftruncate(blob.fd().get(), 1), -1);
  EXPECT_EQ(text_of(wire::Blob(blob.fd())), "abc");
  EXPECT_EQ(blob.fingerprint(), wire::Blob::copy_of("abc").fingerprint());
  EXPECT_NE(blob.fingerprint(), wire::Blob::copy_of("abd").fingerprint());
  EXPECT_NE(blob.identity(), wire::Blob::copy_of("abc").identity());
}

TEST(Blobs, MemoryThatCouldStillChangeIsRefused) {
  const auto memory = wire::create_memory("test");
  ASSERT_EQ(::write(memory.get(), "abc", 3), 3);
  EXPECT_THROW(wire::Blob{memory}, Error);
  wire::seal(memory, true);
  EXPECT_THROW(wire::Blob{memory}, Error);
  EXPECT_THROW(wire::Blob{wire::open_socket()}, Error);
}

// Its sender pays nothing for the holes, and whoever reads them has to allocate them.
TEST(Blobs, MemoryWithHolesIsRefused) {
  const auto memory = wire::create_memory("test");
  ASSERT_EQ(::ftruncate(memory.get(), 16 << 20), 0);
  wire::seal(memory, false);
  EXPECT_THROW(wire::Blob{memory}, Error);
}

TEST(Encoding, ADatasetComesThroughWholeOrNotAtAll) {
  const RawImages digits{.pixels = {1, 2, 3, 4}, .channels = 1, .height = 1, .width = 2, .labels = {7, 8}};
  const auto bytes = spec::serialize<Dataset>(Concat{{Images{}, digits}});
  const auto whole = std::as_bytes(std::span(bytes));
  const auto back = std::get<RawImages>(std::get<Concat>(spec::deserialize<Dataset>(whole)).datasets.at(1));
  EXPECT_EQ(back.pixels, digits.pixels);
  EXPECT_EQ(back.labels, digits.labels);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(spec::deserialize<Dataset>(whole.first(size)), ArgumentError) << size;
  }
}

TEST(RawImages, PixelsMustFitTheLabels) {
  const auto refuses = [](std::string_view words, const RawImages& images) {
    return fails_with<ArgumentError>(words, [&] { spec::validate(Dataset(images)); });
  };
  EXPECT_TRUE(refuses("3 bytes of pixels for 2 labels", {{1, 2, 3}, 3, 1, 1, {7, 8}}));
  EXPECT_TRUE(refuses("channels must be 1 or 3", {{1, 2}, 2, 1, 1, {7}}));
  EXPECT_TRUE(refuses("height and width", {{}, 1, 0, 1, {}}));
}

}  // namespace
}  // namespace ringfeed::test
