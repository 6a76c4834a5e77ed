#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <deque>
#include <ranges>

#include "../support/checks.hpp"
#include "child.hpp"
#include "ringfeed/ringfeed.hpp"

namespace ringfeed::test {

/// Four trainer processes that go through the same few epochs again and again, with a collective at each step and
/// weights that depend on all batches before. Every batch must equal that of the first round, which sees no fault.
class Job {
 public:
  static constexpr int ranks = 4;
  enum class Loaders { kept, made_each_round };

  /// Returns after the first round.
  Job(Options settings, Loaders loaders) : settings_(std::move(settings)), name_(settings_.job), loaders_(loaders) {
    start();
    EXPECT_TRUE(eventually([this] { return record_->recorded == ranks; }));
  }

  const Child& rank(std::size_t number) const { return children_.at(number); }
  /// As torchrun does once a rank has died.
  void start() {
    end();
    collective_ = share_with_children<pthread_barrier_t>();
    pthread_barrierattr_t shared;
    ::pthread_barrierattr_init(&shared);
    ::pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    ::pthread_barrier_init(collective_.get(), &shared, ranks);
    settings_.job = fmt::format("{}/{}", name_, ++attempts_);
    for (int rank = 0; rank < ranks; ++rank) children_.emplace_back([&] { train(rank); });
  }
  void end() {
    for (const auto& child : children_) child.signal(SIGSTOP);  // Or the last ones would report the first one's end.
    children_.clear();
  }

  std::int64_t batches() const { return record_->batches; }
  std::int64_t wrong_batches() const { return record_->wrong; }
  bool has_lost_a_rank() const { return std::ranges::any_of(children_, &Child::has_ended); }

 private:
  struct Record {
    std::array<std::array<std::size_t, 64>, ranks> digests;
    std::atomic<int> recorded;
    std::atomic<std::int64_t> batches;
    std::atomic<std::int64_t> wrong;
  };

  static std::size_t digest_of(const Batch& batch) {
    std::string bytes(std::from_range, batch[0].as<std::uint8_t>());
    bytes.append_range(batch[1].as<std::int64_t>()).append_range(batch.indices);
    return std::hash<std::string>()(bytes);
  }

  void train(int rank) {
    settings_.distributed = true;
    settings_.rank = rank;
    settings_.world_size = ranks;
    auto validation = settings_;
    validation.sampler = Shuffled();
    std::array loaders{Loader(settings_), Loader(validation)};
    const std::array beginnings{loaders[0].state(), loaders[1].state()};
    for (bool records = record_->recorded < ranks;; records = false) {
      run_round(loaders[0], loaders[1], record_->digests.at(rank), records);
      if (records) ++record_->recorded;
      if (loaders_ == Loaders::made_each_round) loaders = {Loader(settings_), Loader(validation)};
      for (auto&& [loader, state] : std::views::zip(loaders, beginnings)) loader.load_state(state);
    }
  }

  void run_round(Loader& training, Loader& validation, std::span<std::size_t> digests, bool records) const {
    std::size_t step = 0;
    std::deque<std::pair<Batch, std::size_t>> held;
    const auto take = [&](const Batch& batch) {
      if (records) digests[step] = digest_of(batch);
      held.emplace_back(batch, digests[step++]);
      ::pthread_barrier_wait(collective_.get());
      // Twice each: when it is new, and again after it has been held for a few steps.
      for (const auto& [kept, digest] : {held.front(), held.back()})
        record_->wrong += digest_of(kept) != digest ? 1 : 0;
      if (held.size() == 4) held.pop_front();
      ++record_->batches;
    };
    for (int epoch = 0; epoch < 4; ++epoch) {
      if (epoch == 1 && training.rank() == 2)
        training.set_weights(up_to(training.dataset_size()) | std::ranges::to<std::vector<double>>());
      for (const auto& batch : training) {
        take(batch);
        training.update_weights(
            batch.indices, batch[0].as<std::uint8_t>().first(batch.size()) | std::ranges::to<std::vector<double>>());
      }
      if (epoch % 2 == 1) continue;
      for (const auto& batch : validation) take(batch);
    }
  }

  Options settings_;
  const std::string name_;
  const Loaders loaders_;
  int attempts_ = 0;
  const std::shared_ptr<Record> record_ = share_with_children<Record>();
  std::shared_ptr<pthread_barrier_t> collective_;
  std::deque<Child> children_;
};

}  // namespace ringfeed::test
