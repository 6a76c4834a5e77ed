// What the daemon offers a trainer that finishes the samples itself: ragged batches, seeds and substitutes.

#include "client/session.hpp"
#include "served.hpp"
#include "spec/encoding.hpp"

namespace ringfeed::test {
namespace {

class Ragged : public Served {
 protected:
  Options unstacked(std::int64_t batch_size = 4) const {
    auto result = options({}, batch_size);
    result.stack = false;
    return result;
  }

  /// Checks each sample that has rows against its file, and returns the places of those samples.
  Indices unpack(const Batch& batch) const {
    EXPECT_EQ(batch[1].shape.at(1), 13);
    Indices places;
    for (auto rows = batch[1].as<std::int64_t>(); !rows.empty(); rows = rows.subspan(26)) {
      const auto field = [&](std::span<const std::int64_t> row) {
        EXPECT_EQ(row[1] % 64, 0);
        return Field{
            static_cast<DType>(row[2]), {&row[5], &row[5] + row[4]}, {batch[0].data, batch[0].data.get() + row[1]}};
      };
      EXPECT_EQ(rows[0], rows[13]);
      places.push_back(rows[0]);
      checked({{field(rows), field(rows.subspan(13))}, {batch.indices.at(rows[0])}});
    }
    return places;
  }
};

TEST_F(Ragged, SamplesOfMixedSizesArriveWholeAndALargeOneGrowsTheRingOnce) {
  for (const auto index : up_to(size)) paint(index, index == 13 ? 300 : 3 + static_cast<int>(index));
  Loader loader(unstacked());
  for (int epoch = 0; epoch < 2; ++epoch) {
    Indices seen;
    for (const auto& batch : loader) {
      EXPECT_EQ(unpack(batch), up_to(std::ssize(batch.indices)));
      seen.append_range(batch.indices);
    }
    EXPECT_EQ(seen, up_to(size));
    EXPECT_EQ(daemon_.status().loaders.at(0).ring_id, 2);
  }
  EXPECT_EQ(loader.stats().copied, 0);
  loader.set_stack(true);
  EXPECT_TRUE(fails_with<DataError>("must have one shape", [&] { loader.iterate().next(); }));
}

TEST_F(Ragged, ASampleThatOnlyTheTrainerHasGetsNoRows) {
  auto mixed = unstacked(size + 3);
  mixed.dataset = Concat{{mixed.dataset, ringfeed::Indices{.size = 3}}};
  EXPECT_EQ(unpack(Loader(mixed).peek()), up_to(size));
}

TEST_F(Ragged, BadSamplesAreReportedOrReplacedAsInAStackedBatch) {
  folder_.write(name_of(1), std::string("not an image"));
  folder_.write(name_of(2), std::string("nor this"));
  auto choice = unstacked();
  EXPECT_TRUE(fails_with<DataError>(name_of(1), [&] { Loader(choice).peek(); }));
  choice.on_error = OnError::skip;
  const auto batch = Loader(choice).peek();
  EXPECT_EQ(unpack(batch), up_to(4));
  choice.stack = true;
  EXPECT_EQ(batch.indices, Loader(choice).peek().indices);
}

TEST_F(Ragged, SeedsFollowThePositionAndDifferBetweenEpochsAndUndealtRanks) {
  Loader loader(options());
  const auto first = rest_of(loader.iterate());
  for (std::size_t step = 0; step < first.size(); ++step) EXPECT_EQ(first[step].seed, first[0].seed + 4 * step);
  EXPECT_EQ(Loader(options({}, 7)).peek().seed, first[0].seed);
  EXPECT_GT(loader.peek().seed - first[0].seed + size, 2 * size);
  auto other = options();
  other.rank = 1;
  other.world_size = 2;
  EXPECT_GT(Loader(other).peek().seed - first[0].seed + size, 2 * size);
}

TEST_F(Ragged, TheTrainerGetsTheSubstituteThatTheDaemonWouldTakeAndThenGoesOn) {
  client::Session session(options());
  wire::Prepare request{.sampler = wire::Blob::copy_of(spec::serialize(Sampler())), .batching = {.batch_size = 4}};
  client::describe_dataset(options().dataset, request);
  client::Cursor cursor{.setup = session.prepare(request), .key = {.seed = 1}};
  Stats stats;
  session.fetch(cursor, patience, stats);
  const auto second = session.fetch(cursor, patience, stats);
  const auto substitute = checked(session.substitute(cursor, 1, {.sample = 2}, patience));
  EXPECT_EQ(substitute.seed, second.seed + 2);
  EXPECT_THROW(session.substitute(cursor, 1, {.sample = 4}, patience), ArgumentError);
  EXPECT_THROW(session.substitute(cursor, 1, {.attempt = 100}, patience), ArgumentError);
  EXPECT_EQ(checked(session.fetch(cursor, patience, stats)).indices, (Indices{8, 9, 10, 11}));

  folder_.write(name_of(6), std::string("not an image"));
  auto skipping = options();
  skipping.on_error = OnError::skip;
  EXPECT_EQ(substitute.indices, Indices{rest_of(Loader(skipping).iterate()).at(1).indices.at(2)});
}

}  // namespace
}  // namespace ringfeed::test
