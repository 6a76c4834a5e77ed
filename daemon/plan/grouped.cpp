#include <fmt/format.h>

#include <algorithm>

#include "plan/scheme.hpp"
#include "plan/strata.hpp"
#include "plan/weight_tree.hpp"
#include "ringfeed/error.hpp"

namespace ringfeed::plan {
namespace {

struct Step {
  std::size_t group;
  std::int64_t size;
};

/// Every sample once.
std::vector<Step> cover(const std::vector<Stratum>& groups, const spec::Batching& batching, spec::Random random) {
  const auto whole = batching.batch_size * batching.world_size;
  std::vector<Step> steps;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (auto left = std::ssize(groups[group].members); left >= (batching.drop_last ? whole : 1); left -= whole) {
      steps.push_back({group, std::min(left, whole)});
    }
  }
  random.shuffle(steps);
  // A step that leaves some ranks without a batch would put them out of step, so the short ones come last.
  if (!batching.even) std::ranges::stable_sort(steps, std::greater(), &Step::size);
  return steps;
}

/// As many whole batches as would hold the dataset.
std::vector<Step> draw(std::span<const double> weights, std::int64_t samples, const spec::Batching& batching,
                       spec::Random random) {
  const auto whole = batching.batch_size * batching.world_size;
  const WeightTree tree(weights, 0);
  std::vector<Step> steps(static_cast<std::size_t>((samples + (batching.drop_last ? 0 : whole - 1)) / whole));
  for (auto& step : steps) step = {tree.pick(tree.locate(std::array{random.uniform()}).front()), whole};
  return steps;
}

}  // namespace

Drafter grouped(const Grouped& sampler) {
  auto groups = stratify(sampler.groups);
  if (!sampler.weights.empty() && sampler.weights.size() != groups.size()) {
    throw ArgumentError(fmt::format("Grouped: got {} weights for {} groups. Give one per group.",
                                    sampler.weights.size(), groups.size()));
  }
  return [groups = std::move(groups), weights = sampler.weights, samples = std::ssize(sampler.groups)](
             Dice dice, std::span<const double>, const spec::Batching& batching) {
    std::vector<Carousel> carousels;
    carousels.reserve(groups.size());
    for (const auto& group : groups) carousels.emplace_back(group, dice.at(carousels.size(), spec::Purpose::members));
    const auto random = dice.at(0, spec::Purpose::steps);
    DraftWriter writer;
    for (const auto step :
         weights.empty() ? cover(groups, batching, random) : draw(weights, samples, batching, random)) {
      for (std::int64_t i = 0; i < step.size; ++i) writer.add(carousels[step.group].next());
      writer.cut_here();
    }
    return std::move(writer).finish(Draft::Cut::steps);
  };
}

}  // namespace ringfeed::plan
