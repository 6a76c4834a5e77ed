// Every kind of source through the C++ loader, and what a trainer needs to do part of the work itself.

#include <array>
#include <numeric>
#include <random>

#include "client/local_ring.hpp"
#include "client/row_copier.hpp"
#include "served.hpp"

namespace ringfeed::test {
namespace {

class Trainers : public Served {};

std::string tar_member(const std::string& name, std::string content) {
  std::string header(512, '\0');
  header.replace(0, name.size(), name).replace(124, 11, fmt::format("{:011o}", content.size()));
  header.replace(148, 9, "        0").replace(257, 5, "ustar");
  header.replace(148, 7, fmt::format("{:06o}{}", std::reduce(header.begin(), header.end(), 0), '\0'));
  content.resize((content.size() + 511) / 512 * 512);
  return header + content;
}

TEST_F(Trainers, ArraysPatchesShardsAndRawImagesReachTheLoader) {
  using namespace std::string_literals;
  const auto rows = folder_.write(".rows", "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6"s);
  const auto picture = image::test::noise({1, 1});
  const auto tar = folder_.write(
      ".tar", tar_member("a.bmp", image::test::bmp(picture)) + tar_member("a.cls", "7") + std::string(1024, '\0'));
  const auto first_batch = [&](Dataset dataset) {
    auto settings = options();
    settings.dataset = std::move(dataset);
    return *Loader(settings).begin();
  };

  const auto arrays = first_batch(Arrays{{rows, rows}, {DType::float32, {}}});
  EXPECT_EQ(arrays[0].shape, (Indices{2, 3}));
  EXPECT_TRUE(std::ranges::equal(arrays[0].as<float>(), Indices{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(arrays[1].dtype, DType::uint8);
  const auto patches = first_batch(Patches{.paths = {rows}, .shape = {2, 2}});
  EXPECT_EQ(pixels_of({patches}), (Pixels{1, 2, 4, 5, 2, 3, 5, 6}));
  const auto shards = first_batch(Shards{{tar}});
  EXPECT_EQ(pixels_of({shards}), picture.rgb);
  EXPECT_EQ(shards[1].as<std::int64_t>()[0], 7);
  const auto raw = first_batch(RawImages{{1, 2, 3, 4}, 1, 1, 2, {8, 9}, {random_horizontal_flip{1}}});
  EXPECT_EQ(pixels_of({raw}), (Pixels{2, 1, 4, 3}));
}

TEST_F(Trainers, ABatchThatIsHeldCountsOnlyOnceItIsDelivered) {
  Loader loader(options({}, 8));
  auto epoch = loader.iterate();
  Batches ahead;
  while (auto batch = epoch.look_ahead()) ahead.push_back(checked(std::move(*batch)));
  EXPECT_EQ(indices_of(ahead), up_to(size));
  EXPECT_EQ(ahead[2].seed, ahead[0].seed + 16);
  EXPECT_EQ(epoch.held(), 3U);
  EXPECT_EQ(loader.state().epoch, 0);
  EXPECT_EQ(loader.state().step, 0);
  EXPECT_TRUE(fails_with<ArgumentError>("batches are held", [&] { epoch.next(); }));

  epoch.advance({.skipped = 2});
  epoch.rewind();
  EXPECT_EQ(loader.state().step, 1);
  EXPECT_EQ(loader.stats().samples, 8);
  EXPECT_EQ(loader.stats().skipped, 2);
  EXPECT_EQ(indices_of(rest_of(epoch)), indices_of({ahead[1], ahead[2]}));
}

TEST(LocalRings, ASlotIsFreeOnceItsLeaseAndItsFieldsAreGone) {
  const client::LocalRing trainers(2, 4096);
  client::LocalRing workers(trainers.descriptor(), 2, 4096);
  auto first = trainers.reserve();
  ASSERT_TRUE(first);
  std::ranges::fill(workers.open(first->slot()), std::byte{7});
  auto field = first->hand_out(64, 1000, 1);
  first.reset();

  auto second = trainers.reserve();
  ASSERT_TRUE(second);
  EXPECT_FALSE(trainers.reserve());
  EXPECT_NE(second->hand_out(0, 1000, 1).get(), second->data()) << "the last slot is not for keeping";
  EXPECT_EQ(*field, std::byte{7});
  field.reset();
  EXPECT_TRUE(trainers.reserve());
}

TEST(RowCopies, EqualAPlainLoopWithAndWithoutTheHelper) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::byte> table(1 << 20);
  std::ranges::generate(table, [&] { return static_cast<std::byte>(random()); });
  client::RowCopier copier;
  for (int round = 0; round < 200; ++round) {
    const std::size_t row_bytes = 1 + random() % 5000;
    Indices rows(random() % 200);
    std::vector<std::byte> expected;
    for (auto& row : rows) {
      row = static_cast<std::int64_t>(random() % (table.size() / row_bytes));
      const auto bytes = std::span(table).subspan(row * row_bytes, row_bytes);
      expected.append_range(bytes);
    }
    std::vector<std::byte> copied(expected.size());
    copier.copy(std::array{client::RowCopy{table, row_bytes, copied.data()}}, rows);
    ASSERT_TRUE(copied == expected) << "round " << round;
  }
}

}  // namespace
}  // namespace ringfeed::test
