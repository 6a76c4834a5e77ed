#include <array>
#include <future>

#include "../support/memory_store.hpp"
#include "served.hpp"

namespace ringfeed::test {
namespace {

using Lists = std::vector<Indices>;

Lists lists_of(const Batches& batches) {
  Lists lists;
  for (const auto& batch : batches) lists.push_back(batch.indices);
  return lists;
}

/// Counts upwards from the epoch's number, for ever.
Supplied endless(std::int64_t samples) {
  return {.open = [samples](std::int64_t epoch) -> Supplied::Reader {
    return [samples, next = epoch](std::int64_t count) mutable {
      Indices indices(static_cast<std::size_t>(count));
      for (auto& index : indices) index = next++ % samples;
      return BatchList{{indices}};
    };
  }};
}

class Samplers : public Served {};

TEST_F(Samplers, ListsComeAsGivenAndCanBeReplaced) {
  Loader loader(options(IndexList{{5, 5, 0, 20, 3}}, 2));
  EXPECT_EQ(loader.size(), 3);
  EXPECT_EQ(run_epoch(loader), (Indices{5, 5, 0, 20, 3}));
  const Lists batches{{1}, {9, 8, 7, 6}, {2, 2}};
  loader.set_sampler(BatchList{batches});
  EXPECT_EQ(loader.peek_order().batches, batches);
  EXPECT_EQ(lists_of(rest_of(loader.iterate())), batches);
  loader.set_sampler(IndexList{{21}});
  EXPECT_TRUE(fails_with<ArgumentError>("index 21 is outside", [&] { loader.begin(); }));
}

TEST_F(Samplers, BalancedTakesItsLabelsThroughSubsetAndConcat) {
  auto settings = options(Balanced{.per_class = Quota::max});
  const auto folder = settings.dataset;
  settings.dataset = Concat{{Subset{{folder}, {0, 20}}, Subset{{folder, folder}, {7, 8, 30}}}};
  std::map<std::int64_t, int> counts;
  for (const auto& batch : Loader(settings)) {
    for (const auto label : batch[1].as<std::int64_t>()) ++counts[label];
  }
  EXPECT_EQ(counts, (std::map<std::int64_t, int>{{0, 3}, {1, 3}, {2, 3}}));
}

TEST_F(Samplers, EachResumesFromItsSavedBytes) {
  const Indices thirds{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2};
  for (const Sampler& sampler :
       std::vector<Sampler>{Shuffled{}, Weighted{.weights = only({1, 2, 3})}, Balanced{.per_class = 9},
                            Grouped{thirds, {1, 2, 3}}, Bucketed{up_to(size), 40}, IndexList{thirds}}) {
    Loader unbroken(augmented(sampler));
    unbroken.set_epoch(2);
    auto epoch = unbroken.iterate();
    epoch.next();
    auto settings = augmented(sampler);
    settings.seed.reset();
    Loader resumed(settings);
    resumed.load_state(State::from_bytes(unbroken.state().to_bytes()));
    EXPECT_EQ(pixels_of(rest_of(resumed.iterate())), pixels_of(rest_of(epoch))) << sampler.index();
    EXPECT_EQ(pixels_of(rest_of(resumed.iterate())), pixels_of(rest_of(unbroken.iterate()))) << sampler.index();
  }
}

class Nodes : public Served {
 protected:
  /// Runs `work` on four ranks, the odd ones on another daemon if `spread`, and returns their results.
  template <class Work>
  auto on_ranks(bool spread, Options settings, Work work, std::shared_ptr<MemoryStore> store = {}) {
    store_ = store ? std::move(store) : std::make_shared<MemoryStore>();
    settings.distributed = true;
    settings.world_size = 4;
    settings.store = store_;
    using Result = decltype(work(std::declval<Loader&>()));
    std::vector<Loader> loaders;
    for (int rank = 0; rank < 4; ++rank) {
      settings.rank = rank;
      settings.client.socket = spread && rank % 2 == 1 ? other_.socket() : daemon_.socket();
      loaders.emplace_back(settings);
    }
    std::vector<std::future<Result>> running;
    running.reserve(loaders.size());
    for (auto& loader : loaders) running.push_back(std::async(std::launch::async, [&] { return work(loader); }));
    std::vector<Result> results;
    results.reserve(running.size());
    for (auto& one : running) results.push_back(one.get());
    return results;
  }

  Daemon other_;
  std::shared_ptr<MemoryStore> store_;
};

TEST_F(Nodes, TwoDaemonsGiveTheBytesOfOneAndTheStoreStaysSmall) {
  const auto train = [](Loader& loader) {
    Pixels seen;
    for (int epoch = 0; epoch < 12; ++epoch) {
      if (epoch == 5 && loader.rank() >= 2) loader.set_weights(only({1, 2, 3, 4}));
      for (const auto& batch : loader) {
        const auto pixels = batch[0].as<std::uint8_t>();
        seen.append_range(pixels);
        loader.update_weights(batch.indices,
                              std::vector<double>(pixels.begin(), pixels.begin() + std::ssize(batch.indices)));
      }
    }
    return seen;
  };
  const auto together = on_ranks(false, augmented(Weighted{.floor = 0.1}, 2), train);
  EXPECT_EQ(store_->count("/offer/"), 0);
  EXPECT_EQ(on_ranks(true, augmented(Weighted{.floor = 0.1}, 2), train), together);
  EXPECT_EQ(store_->count("/offer/"), 4);
  EXPECT_LE(store_->count(""), 25);
}

TEST_F(Nodes, LoadersThatAreMadeAnewDoNotFillTheStore) {
  const auto run = [this](Loader& loader) {
    loader.update_weights(Indices{loader.rank()}, std::vector{2.0});
    return run_epoch(loader);
  };
  for (const bool spread : {false, true}) {
    on_ranks(spread, options(Weighted()), run);
    const auto keys = store_->count("");
    for (int turn = 0; turn < 3; ++turn) on_ranks(spread, options(Weighted()), run, store_);
    EXPECT_EQ(store_->count(""), keys);
  }
}

TEST_F(Nodes, AnEndlessSamplerOnRankZeroFeedsThemAll) {
  auto settings = options(endless(1000), 250);
  settings.dataset = ringfeed::Indices{.size = 1000};
  const auto results = on_ranks(true, settings, [](Loader& loader) {
    loader.set_epoch(7);
    auto epoch = loader.iterate();
    Indices firsts;
    for (int step = 0; step < 20; ++step) firsts.push_back(epoch.next()->indices.front());
    return firsts;
  });
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(results[rank], Indices(20, 7 + 250 * rank));
}

TEST_F(Nodes, ARankThatDisagreesOrLeavesIsNamedOnAll) {
  for (const auto& result : on_ranks(true, options(), [](Loader& loader) {
         if (loader.rank() == 3) loader.set_epoch(9);
         return fails_with<RankError>("rank 3 has 9", [&] { loader.begin(); });
       })) {
    EXPECT_TRUE(result);
  }
  for (const auto& result : on_ranks(true, options(), [this](Loader& loader) {
         run_epoch(loader);
         if (loader.rank() != 3) return fails_with<RankError>("rank 3 has left", [&] { loader.begin(); });
         loader.close();
         return testing::AssertionSuccess();
       })) {
    EXPECT_TRUE(result);
  }
}

}  // namespace
}  // namespace ringfeed::test
