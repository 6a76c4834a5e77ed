#include <algorithm>
#include <numeric>

#include "plan/scheme.hpp"
#include "spec/rules.hpp"

namespace ringfeed::plan {
namespace {

/// The samples, longest first.
struct Ranking {
  std::vector<std::uint32_t> indices;
  std::vector<std::int64_t> lengths;
};

Ranking rank_by_length(std::span<const std::int64_t> lengths) {
  Ranking ranking{std::vector<std::uint32_t>(lengths.size()), {}};
  std::iota(ranking.indices.begin(), ranking.indices.end(), 0);
  std::ranges::stable_sort(ranking.indices, std::greater(), [&](std::uint32_t index) { return lengths[index]; });
  for (const auto index : ranking.indices) ranking.lengths.push_back(lengths[index]);
  return ranking;
}

/// Shuffles each run of `samples` in which `together(first, other)` holds.
template <class Together>
void shuffle_runs(std::span<std::uint32_t> samples, spec::Random& random, Together together) {
  for (std::size_t first = 0, end = 0; first < samples.size(); first = end) {
    while (end < samples.size() && together(first, end)) ++end;
    random.shuffle(samples.subspan(first, end - first));
  }
}

/// The cuts depend on the sorted lengths alone, so every epoch has equally many batches. Samples change places
/// where their lengths are equal, and where they are within a tenth and their batches are of one size.
std::vector<std::span<const std::uint32_t>> cut_batches(std::span<std::uint32_t> samples,
                                                        std::span<const std::int64_t> lengths, std::int64_t max_length,
                                                        std::int64_t max_samples, spec::Random random) {
  std::vector<std::span<const std::uint32_t>> batches;
  std::vector<std::size_t> room;  // For each sample: how many its batch may hold.
  while (room.size() < samples.size()) {
    const auto first = room.size();
    const auto fit =
        static_cast<std::size_t>(std::min(max_length / std::max<std::int64_t>(lengths[first], 1), max_samples));
    batches.emplace_back(samples.subspan(first, std::min(fit, samples.size() - first)));
    room.insert(room.end(), batches.back().size(), fit);
  }
  shuffle_runs(samples, random, [&](std::size_t first, std::size_t other) { return lengths[other] == lengths[first]; });
  shuffle_runs(samples, random, [&](std::size_t first, std::size_t other) {
    return room[other] == room[first] && lengths[first] - lengths[other] <= lengths[first] / 10;
  });
  return batches;
}

/// Where each step begins among the batches. Neighbours share a step. The few that are left over come last, and
/// change from epoch to epoch, since drop_last drops them. The first step, which pads them, is next to them.
std::vector<std::pair<std::size_t, std::size_t>> order_steps(std::size_t batches, std::size_t ranks,
                                                             spec::Random random) {
  const auto whole = batches / ranks;
  const auto left = batches % ranks;
  const auto gap = random.below(whole + 1);
  std::vector<std::pair<std::size_t, std::size_t>> steps;
  steps.reserve(whole + 1);
  for (std::size_t step = 0; step < whole; ++step) steps.emplace_back(step * ranks + (step < gap ? 0 : left), ranks);
  const bool padded = left > 0 && whole > 0;
  if (padded) std::swap(steps.front(), steps[std::min(gap, whole - 1)]);
  random.shuffle(std::span(steps).subspan(padded ? 1 : 0));
  steps.emplace_back(gap * ranks, left);
  return steps;
}

}  // namespace

Drafter bucketed(const Bucketed& sampler) {
  return [ranking = rank_by_length(sampler.lengths), max_length = sampler.max_length](
             Dice dice, std::span<const double>, const spec::Batching& batching) {
    auto samples = ranking.indices;
    const auto max_samples = batching.batch_size > 1 ? batching.batch_size : spec::max_batch_size;
    const auto batches =
        cut_batches(samples, ranking.lengths, max_length, max_samples, dice.at(0, spec::Purpose::members));
    DraftWriter writer;
    for (const auto& step :
         order_steps(batches.size(), static_cast<std::size_t>(batching.world_size), dice.at(0, spec::Purpose::steps))) {
      for (const auto batch : std::span(batches).subspan(step.first, step.second)) {
        writer.add(batch);
        writer.cut_here();
      }
    }
    return std::move(writer).finish(Draft::Cut::batches);
  };
}

}  // namespace ringfeed::plan
