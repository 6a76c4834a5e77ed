// What the daemon reads from outside: its config, messages, blobs, folders and tars.

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "../support/checks.hpp"
#include "../support/scratch.hpp"
#include "server/config.hpp"
#include "sources/folder.hpp"
#include "sources/tar.hpp"
#include "spec/encoding.hpp"
#include "spec/random.hpp"
#include "spec/rules.hpp"
#include "wire/frames.hpp"
#include "wire/memory.hpp"

namespace ringfeed::test {
namespace {

namespace fs = std::filesystem;
using server::Bytes;
using Texts = std::vector<std::string>;

TEST(Config, SettingsAreReadAndPathsStartAtTheFile) {
  const Scratch folder;
  const auto config = server::load_config(folder.write("a.yaml", R"(
socket: run/control
workers: 3
cache: 2 GiB
log_level: error
rings: {memory: 512M, slots: 4, lock: false}
datasets:
  train:
    image_folder:
      root: photos
      transform:
        - resize: 256
        - center_crop: [200, 224]
        - to_tensor
)"));
  EXPECT_EQ(config.socket, folder.path("run/control"));
  EXPECT_EQ(config.workers, 3);
  EXPECT_EQ(config.cache, Bytes{2U << 30});
  EXPECT_EQ(config.log_level, server::LogLevel::error);
  EXPECT_EQ(config.rings.memory, Bytes{512U << 20});
  EXPECT_EQ(config.rings.slots, 4);
  EXPECT_FALSE(config.rings.lock);
  const Dataset train = ImageFolder{folder.path("photos"), {resize{256}, center_crop{{200, 224}}, to_tensor{}}};
  EXPECT_EQ(spec::serialize(config.datasets.at("train")), spec::serialize(train));
}

TEST(Config, AnEmptyFileLeavesTheDefaults) {
  const Scratch folder;
  const auto config = server::load_config(folder.write("a.yaml", "# workers: 3\n"));
  EXPECT_FALSE(config.workers);
  EXPECT_TRUE(config.rings.lock);
}

TEST(Config, EveryKindOfLineEndWorks) {
  const Scratch folder;
  for (const auto* text : {"# a\nworkers: 3\n", "# a\r\nworkers: 3\r\n", "# a\rworkers: 3\r"}) {
    EXPECT_EQ(server::load_config(folder.write("a.yaml", text)).workers, 3);
  }
}

TEST(Config, AnErrorGivesFileLineAndKey) {
  const Scratch folder;
  const std::string steps = "datasets:\n  a:\n    image_folder:\n      root: x\n      transform:\n      - resize: 8\n";
  const std::vector<std::tuple<std::string, int, std::string>> faults{
      {"workers: 2\nwrokers: 2", 2, "wrokers: unknown key"},
      {"\nworkers: many", 2, "workers: expected a whole number"},
      {"workers: 0", 1, "workers: expected a number from 1"},
      {"workers: 2\n\nworkers: 3", 3, "workers is given twice"},
      {"rings:\n  lock: true\n  slots: 1", 3, "rings.slots:"},
      {"rings:\n  memory: lots", 2, "rings.memory: expected a size"},
      {"log_level: loud", 1, "log_level:"},
      {"socket: /" + std::string(200, 'x'), 1, "socket:"},
      {"workers: 2\ncache: a: b", 2, ""},
      {"- workers", 1, "expected lines"},
      {steps + "      - blur", 7, "datasets.a.image_folder.transform.1:"},
      {steps + "      - center_crop: -1", 7, "datasets.a.image_folder.transform.1:"},
  };
  for (const auto& [text, line, words] : faults) {
    const auto file = folder.write("a.yaml", text);
    EXPECT_TRUE(fails_with<ArgumentError>(fmt::format("{}:{}: {}", file, line, words), [&] {
      server::load_config(file);
    })) << text;
  }
  EXPECT_TRUE(fails_with<ArgumentError>("b.yaml: No such file", [&] { server::load_config(folder.path("b.yaml")); }));
}

TEST(Config, SizesAreBinaryUnlessTheUnitIsDecimal) {
  const std::map<std::string, std::size_t> sizes{{"0", 0},           {"4096", 4096},        {"7 B", 7},
                                                 {"2k", 2048},       {"512M", 512U << 20},  {"1.5 GiB", 3U << 29},
                                                 {"1Ti", 1UL << 40}, {"8GB", 8'000'000'000}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(server::parse_bytes(text), Bytes{bytes}) << text;
  for (const auto* text : {"", "G", "-1", "1X", "1iB", "1GBs", "inf", "nan", "9999999T"}) {
    EXPECT_THROW(server::parse_bytes(text), ArgumentError) << text;
  }
}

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

class Scan : public testing::Test {
 protected:
  void add(const Texts& names) const {
    for (const auto& name : names) folder_.write(name);
  }

  /// With paths from the root on.
  Listing scan() const {
    auto listing = sources::scan_folder(folder_.root()).listing;
    for (auto& path : listing.paths) path.erase(0, folder_.root().size() + 1);
    return listing;
  }

  Scratch folder_;
};

TEST_F(Scan, FilesComeInTorchvisionsOrder) {
  // Python's sorted(os.walk(...)): by each directory's whole path, then by name.
  const Texts files{"B/x.png",   "a/10.jpg",    "a/9.JPG",      "a/z.webp",
                    "a/s/x.bmp", "a/s-1/x.bmp", "a/s/t/x.jpeg", "é/x.png"};
  add(files);
  const auto listing = scan();
  EXPECT_EQ(listing.classes, (Texts{"B", "a", "é"}));
  EXPECT_EQ(listing.paths, files);
  EXPECT_EQ(listing.labels, (Indices{0, 1, 1, 1, 1, 1, 1, 2}));
}

TEST_F(Scan, ClutterIsSkippedAndAnEmptyClassKeepsItsNumber) {
  add({".ipynb_checkpoints/x.jpg", "__MACOSX/x.jpg", "top.jpg", "a/notes.txt", "b/._x.jpg", "b/.old/x.jpg", "b/x.jpg"});
  const auto listing = scan();
  EXPECT_EQ(listing.classes, (Texts{"a", "b"}));
  EXPECT_EQ(listing.paths, Texts{"b/x.jpg"});
  EXPECT_EQ(listing.labels, Indices{1});
}

TEST_F(Scan, LinksAreFollowedOnce) {
  add({"a/real/x.jpg", ".store/y.jpg"});
  fs::create_directory_symlink("real", folder_.path("a/alias"));
  fs::create_directory_symlink("..", folder_.path("a/root"));
  fs::create_directory_symlink("..", folder_.path("a/real/up"));
  fs::create_directory_symlink("self", folder_.path("a/self"));
  fs::create_directory_symlink(".store", folder_.path("b"));
  EXPECT_EQ(scan().paths, (Texts{"a/real/x.jpg", "b/y.jpg"}));
}

TEST_F(Scan, AFolderWithoutClassesIsAnError) {
  add({"x.jpg"});
  EXPECT_TRUE(fails_with<DataError>("use Images", [&] { scan(); }));
  EXPECT_TRUE(fails_with<DataError>(folder_.path("gone"), [&] { sources::scan_folder(folder_.path("gone")); }));
}

TEST_F(Scan, AnIndexKnowsWhenAFileWasAdded) {
  add({"a/deep/x.jpg"});
  sources::FileIndex index;
  ASSERT_TRUE(eventually([&] {
    index = sources::scan_folder(folder_.root());
    return index.is_current();
  }));
  add({"a/deep/y.jpg"});
  EXPECT_FALSE(index.is_current());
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

/// Makes the checksum of the header at `at` fit, so that a reader looks at what the header says.
void sign(std::string& tar, std::size_t at) {
  tar.replace(at + 148, 8, 8, ' ');
  unsigned sum = 0;
  for (const unsigned char byte : tar.substr(at, 512)) sum += byte;
  tar.replace(at + 148, 7, fmt::format("{:07o}", sum));
}

TEST(Tar, AMutatedArchiveGivesMembersWithinItOrAnError) {
  const std::tuple<std::string, char, std::string> entries[] = {
      {"pax", 'x', "14 path=a.png\n9 size=5\n"}, {"short", '0', "image"}, {"long", 'L', "a.cls"}, {"short", '0', "7"}};
  std::string intact;
  for (const auto& [name, type, content] : entries) {
    const auto at = intact.size();
    intact.append(1024, '\0').replace(at, name.size(), name).replace(at + 512, content.size(), content);
    intact.replace(at + 124, 11, fmt::format("{:011o}", content.size()))[at + 156] = type;
    sign(intact, at);
  }
  intact.append(1024, '\0');
  const Scratch folder;
  const auto names_in = [&](const std::string& tar) {
    Texts names;
    sources::for_each_member(sources::File(folder.write("a.tar", tar)), [&](const sources::TarMember& member) {
      EXPECT_TRUE(member.size >= 0 && member.offset + member.size <= std::ssize(tar));
      names.push_back(member.name);
    });
    return names;
  };
  ASSERT_EQ(names_in(intact), (Texts{"a.png", "a.cls"}));

  int refused = 0;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    spec::Random random(seed, 0, spec::Purpose::order);
    constexpr std::string_view letters = "0179 -=\n\x80\xffxLS";
    auto tar = intact;
    const auto header = 1024 * random.below(4);
    // The size, the type, and the start of the content, where a pax record is.
    for (const auto at : {124 + random.below(12), std::uint64_t{156}, 512 + random.below(23)}) {
      if (random.below(2) == 0) tar[header + at] = letters[random.below(letters.size())];
    }
    sign(tar, header);
    if (seed % 8 == 0) tar.resize(random.below(tar.size()));
    try {
      names_in(tar);
    } catch (const DataError&) {
      ++refused;
    }
  }
  EXPECT_TRUE(refused > 100 && refused < 500) << refused;
}

}  // namespace
}  // namespace ringfeed::test
