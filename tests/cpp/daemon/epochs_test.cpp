#include <sys/inotify.h>

#include <future>

#include "served.hpp"
#include "sources/file.hpp"

namespace ringfeed::test {
namespace {

using Epochs = Served;

TEST_F(Epochs, ASequentialEpochGivesEachFileInOrder) {
  Loader loader(options());
  EXPECT_EQ(loader.size(), 6);
  EXPECT_EQ(loader.peek()[0].shape, (Indices{4, 3, 8, 8}));
  for (const auto epoch : up_to(3)) {
    EXPECT_EQ(loader.epoch(), epoch);
    EXPECT_EQ(run_epoch(loader), up_to(size));
  }
  EXPECT_EQ(loader.stats().batches, 18);
  EXPECT_EQ(loader.stats().copied, 0);
}

TEST_F(Epochs, DropLastMayLeaveNoBatchAtAll) {
  for (const std::int64_t batch_size : {4, 22}) {
    auto dropping = options({}, batch_size);
    dropping.drop_last = true;
    Loader loader(dropping);
    EXPECT_EQ(run_epoch(loader), up_to(size / batch_size * batch_size));
  }
}

TEST_F(Epochs, ShufflesDifferByThemselvesAndSetEpochReplaysOne) {
  Loader loader(options(Shuffled()));
  const auto foreseen = coming_indices(loader);
  const auto first = run_epoch(loader);
  EXPECT_EQ(first, foreseen);
  EXPECT_TRUE(std::ranges::is_permutation(first, up_to(size)));
  EXPECT_NE(run_epoch(loader), first);
  loader.set_epoch(0);
  EXPECT_EQ(run_epoch(loader), first);
}

TEST_F(Epochs, NeitherWorkersNorPrefetchingNorBatchSizeChangeAByte) {
  const Daemon other(5);
  auto elsewhere = augmented(Weighted(), 7);
  elsewhere.client.socket = other.socket();
  Loader steady(augmented(Weighted()));
  for (const auto epoch : up_to(3)) {
    Loader fresh(elsewhere);
    fresh.set_epoch(epoch);
    EXPECT_EQ(pixels_of(rest_of(steady.iterate())), pixels_of(rest_of(fresh.iterate())));
  }
}

TEST_F(Epochs, OneSampleDrawnAgainIsAugmentedAnew) {
  Loader loader(augmented(Weighted{.weights = only({5}), .num_samples = 2}, 1));
  const auto batches = rest_of(loader.iterate());
  ASSERT_EQ(indices_of(batches), (Indices{5, 5}));
  EXPECT_NE(pixels_of({batches[0]}), pixels_of({batches[1]}));
}

TEST_F(Epochs, TwoOfOneLoaderCanTakeTurns) {
  Loader reference(options(Shuffled()));
  Loader loader(options(Shuffled()));
  auto first = loader.iterate();
  auto second = loader.iterate();
  Batches firsts;
  Batches seconds;
  while (auto batch = first.next()) {
    firsts.push_back(checked(*batch));
    seconds.push_back(checked(second.next().value()));
  }
  EXPECT_FALSE(second.next());
  EXPECT_EQ(indices_of(firsts), run_epoch(reference));
  EXPECT_EQ(indices_of(seconds), run_epoch(reference));
}

TEST_F(Epochs, AnAbandonedOneLeavesNothingInTheNext) {
  Loader reference(options(Shuffled()));
  Loader loader(options(Shuffled()));
  for (const auto epoch : up_to(100)) {
    reference.set_epoch(epoch);
    auto expected = coming_indices(reference);
    expected.resize(4);
    ASSERT_EQ(checked(*loader.begin()).indices, expected);
  }
}

TEST_F(Epochs, NoBatchIsDrawnUnderTheOldWeights) {
  Loader loader(options(Weighted{.weights = only({3}), .num_samples = 8}));
  EXPECT_EQ(run_epoch(loader), Indices(8, 3));
  ASSERT_TRUE(eventually([&] { return daemon_.status().loaders.at(0).batches == 4; })) << "nothing was prefetched";
  for (const auto index : up_to(size)) {
    auto epoch = loader.iterate();
    auto weights = only({index});
    loader.set_weights(weights);
    std::ranges::fill(weights, 1);
    EXPECT_EQ(indices_of(rest_of(epoch)), Indices(8, index));
  }
}

TEST_F(Epochs, WeightsSetDuringOneWaitForTheNext) {
  Loader loader(options(Weighted{.weights = only({3})}));
  auto epoch = loader.iterate();
  epoch.next();
  loader.set_weights(only({4}));
  loader.sync();
  EXPECT_EQ(loader.peek().indices, Indices(4, 4));
  EXPECT_EQ(indices_of(rest_of(epoch)), Indices(size - 4, 3));
  EXPECT_EQ(run_epoch(loader), Indices(size, 4));
}

TEST_F(Epochs, BadWeightsLeaveTheOldOnes) {
  Loader loader(options(Weighted{.weights = only({3})}));
  EXPECT_TRUE(fails_with<ArgumentError>("one per class", [&] { loader.set_weights(std::vector(3, 1.0)); }));
  EXPECT_TRUE(fails_with<ArgumentError>("index 0 ", [&] { loader.set_weights(std::vector(size, -1.0F)); }));
  EXPECT_TRUE(
      fails_with<ArgumentError>("index 21 ", [&] { loader.update_weights(Indices{0, 21}, std::vector(2, 1.0)); }));
  loader.update_weights(Indices{3}, std::vector{0.0});
  EXPECT_TRUE(fails_with<ArgumentError>("all weights are zero", [&] { loader.sync(); }));
  EXPECT_EQ(run_epoch(loader), Indices(size, 3));
}

TEST_F(Epochs, AReportStampedBeforeAMergeLosesToOneMadeAfterIt) {
  Loader loader(options(Weighted{.weights = only({3})}));
  loader.begin();
  const auto earlier = loader.stamp();
  loader.sync();
  loader.update_weights(Indices{0}, std::vector{2.0});
  loader.update_weights(Indices{0}, std::vector{5.0}, earlier);
  loader.sync();
  EXPECT_EQ(loader.weights().values[0], 2);
}

TEST_F(Epochs, APrefetchedBatchDoesNotSurviveAChangeOfItsFile) {
  // Old enough that the daemon trusts its times, and not the first of its batch, which is read twice.
  const auto file = folder_.path(name_of(1));
  ASSERT_TRUE(eventually([&] { return sources::FileStamp::of(folder_.path(name_of(size - 1))).settled; }));
  const wire::Fd watcher(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "watch a file");
  // With the opens, since equal events in a row are reported as one.
  ASSERT_GE(::inotify_add_watch(watcher.get(), file.c_str(), IN_OPEN | IN_CLOSE_NOWRITE), 0);

  auto uncached = options();
  uncached.cache = false;  // So that prefetching shows as a second read.
  Loader loader(uncached);
  EXPECT_EQ(run_epoch(loader), up_to(size));
  int reads = 0;
  ASSERT_TRUE(eventually([&] {
    inotify_event event{};
    if (::read(watcher.get(), &event, sizeof event) > 0 && event.mask == IN_CLOSE_NOWRITE) ++reads;
    return reads == 2;
  }));
  paint(1, 8, 100);
  EXPECT_EQ(run_epoch(loader), up_to(size));
}

TEST_F(Epochs, ANewDatasetTakesOverFromTheNext) {
  Loader loader(options());
  auto epoch = loader.iterate();
  epoch.next();
  loader.set_dataset(Images{{folder_.path(name_of(0))}, {0}});
  EXPECT_EQ(run_epoch(loader), Indices{0});
  EXPECT_EQ(std::ssize(indices_of(rest_of(epoch))), size - 4);
}

TEST_F(Epochs, TheRingGrowsWithTheImages) {
  for (const auto index : up_to(size)) paint(index, 40 + 8 * static_cast<int>(index));
  Loader loader(options({}, 1));
  const auto first = *loader.begin();
  const auto small = daemon_.status().ring_bytes;
  EXPECT_EQ(run_epoch(loader), up_to(size));
  EXPECT_EQ(run_epoch(loader), up_to(size));
  const auto status = daemon_.status();
  EXPECT_GT(status.ring_bytes, small);
  EXPECT_EQ(status.ring_bytes, status.loaders.at(0).ring_bytes);
  checked(first);
}

using BadSamples = Served;

TEST_F(BadSamples, RaiseNamesTheFirstOfItsBatchAndTheEpochGoesOn) {
  Loader loader(options());
  ASSERT_EQ(loader.dataset_size(), size);
  std::filesystem::remove(folder_.path(name_of(0)));
  folder_.write(name_of(5));
  folder_.write(name_of(7), "BM and no more");
  auto epoch = loader.iterate();
  for (const int index : {0, 5}) {
    EXPECT_TRUE(fails_with<DataError>(fmt::format("{} (index {})", name_of(index), index), [&] { epoch.next(); }));
  }
  EXPECT_EQ(checked(epoch.next().value()).indices, (Indices{8, 9, 10, 11}));
}

TEST_F(BadSamples, SkipPutsTheSameGoodSampleInTheirPlaceEveryTime) {
  for (const int index : {0, 5}) folder_.write(name_of(index));
  auto skipping = options();
  skipping.on_error = OnError::skip;
  Loader loader(skipping);
  const auto indices = run_epoch(loader);
  ASSERT_EQ(std::ssize(indices), size);
  for (const auto place : up_to(size)) EXPECT_EQ(indices[place] == place, place != 0 && place != 5) << place;
  EXPECT_EQ(loader.stats().skipped, 2);
  skipping.batch_size = 3;
  Loader again(skipping);
  EXPECT_EQ(run_epoch(again), indices);
}

TEST_F(BadSamples, SkipHidesNeitherMixedSizesNorADatasetOfNothingElse) {
  paint(1, 12);
  auto skipping = options();
  skipping.on_error = OnError::skip;
  EXPECT_TRUE(fails_with<DataError>("must have one shape", [&] { Loader(skipping).peek(); }));
  skipping.dataset = Images{{folder_.write("empty.bmp")}, {0}};
  EXPECT_TRUE(fails_with<DataError>("substitutes in a row", [&] { Loader(skipping).peek(); }));
}

using HeldBatches = Served;

TEST_F(HeldBatches, StayValidBeyondTheRingsDepthTheLoaderAndTheDaemon) {
  Loader loader(options({}, 1));
  const auto held = rest_of(loader.iterate());
  EXPECT_EQ(indices_of(held), up_to(size));
  EXPECT_EQ(loader.stats().copied, size - (Daemon::slots - 2));
  EXPECT_EQ(run_epoch(loader), up_to(size));
  loader.close();
  EXPECT_TRUE(fails_with<ArgumentError>("closed", [&] { loader.begin(); }));
  ASSERT_TRUE(eventually([&] { return daemon_.status().ring_bytes == 0; }));
  for (const auto& batch : held) checked(batch);
  daemon_.kill();
  for (const auto& batch : held) checked(batch);
}

TEST_F(HeldBatches, LabelsHoldNoSlotAndEditsReachNoOtherBatch) {
  Loader loader(options({}, 1));
  std::vector<Field> labels;
  for (const auto& batch : loader) {
    std::ranges::fill(checked(batch)[0].as<std::uint8_t>(), 0);
    labels.push_back(batch[1]);
  }
  EXPECT_EQ(run_epoch(loader), up_to(size));
  EXPECT_EQ(loader.stats().copied, 0);
  for (const auto index : up_to(size)) EXPECT_EQ(labels.at(index).as<std::int64_t>()[0], label_of(index));
}

TEST_F(HeldBatches, MayBeDroppedOnOtherThreads) {
  Loader loader(options(Weighted{.num_samples = 200}, 1));
  std::vector<std::future<void>> readers(4);
  std::size_t count = 0;
  for (auto& batch : loader) {
    readers[count++ % readers.size()] =
        std::async(std::launch::async, [this, own = std::move(batch)]() mutable { checked(std::move(own)); });
  }
  readers.clear();
  EXPECT_EQ(count, 200);

  const auto copied = loader.stats().copied;
  EXPECT_EQ(run_epoch(loader).size(), 200);
  EXPECT_EQ(loader.stats().copied, copied) << "a slot did not come back";
}

}  // namespace
}  // namespace ringfeed::test
