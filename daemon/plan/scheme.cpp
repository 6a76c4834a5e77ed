#include "plan/scheme.hpp"

#include <fmt/format.h>

#include "plan/dealing.hpp"
#include "ringfeed/error.hpp"
#include "spec/overloaded.hpp"
#include "spec/rules.hpp"

namespace ringfeed::plan {
namespace {

using Weights = std::span<const double>;
using Lists = std::span<const std::vector<std::int64_t>>;

void check_one_each(const char* sampler, const char* what, std::size_t count, std::int64_t samples) {
  if (std::cmp_equal(count, samples)) return;
  throw ArgumentError(fmt::format("{}: got {} {} for {} samples. Give one per sample.", sampler, count, what, samples));
}

Drafter weighted(const Weighted& sampler, std::int64_t samples) {
  if (samples == 0) throw ArgumentError("Weighted: the dataset is empty.");
  return [=](Dice dice, Weights weights, const spec::Batching& batching) -> Draft {
    const auto draws = sampler.num_samples.value_or(samples);
    if (!sampler.per_rank) return {weighted_order(sampler, weights, samples, draws, dice)};
    const auto own = Dealing(draws, batching).samples();
    return {
        .order = weighted_order(sampler, weights, samples, own, dice), .cut = Draft::Cut::own_order, .draws = draws};
  };
}

Drafter listed(Lists lists, Draft::Cut cut, std::int64_t samples) {
  auto indices = std::make_shared<std::vector<std::uint32_t>>();
  std::vector<std::int64_t> ends;
  for (const auto& list : lists) {
    spec::check_indices("sampler", list, samples);
    indices->append_range(list);
    ends.push_back(std::ssize(*indices));
  }
  return [=](Dice, Weights, const spec::Batching&) { return Draft{listed_order(indices), cut, ends}; };
}

}  // namespace

Scheme make_scheme(const Sampler& sampler, std::int64_t samples, std::span<const std::int64_t> labels,
                   std::int64_t max_draws) {
  spec::validate(sampler);
  Scheme scheme{.whole_batches = spec::makes_batches(sampler)};
  scheme.draft = std::visit(
      spec::Overloaded{[&](const Sequential&) -> Drafter {
                         return [=](Dice, Weights, const spec::Batching&) { return Draft{sequential_order(samples)}; };
                       },
                       [&](const Shuffled&) -> Drafter {
                         return [=](Dice dice, Weights, const spec::Batching&) {
                           return Draft{shuffled_order(samples, samples, dice)};
                         };
                       },
                       [&](const Weighted& one) { return weighted(scheme.weighted.emplace(one), samples); },
                       [&](const Balanced& one) {
                         if (!one.labels.empty()) labels = one.labels;
                         if (labels.empty())
                           throw ArgumentError("Balanced: the dataset has no labels to go by. Pass labels.");
                         check_one_each("Balanced", "labels", labels.size(), samples);
                         return balanced(labels, one.per_class, max_draws);
                       },
                       [&](const Grouped& one) {
                         check_one_each("Grouped", "groups", one.groups.size(), samples);
                         return grouped(one);
                       },
                       [&](const Bucketed& one) {
                         check_one_each("Bucketed", "lengths", one.lengths.size(), samples);
                         return bucketed(one);
                       },
                       [&](const IndexList& one) { return listed({&one.indices, 1}, Draft::Cut::by_size, samples); },
                       [&](const BatchList& one) { return listed(one.batches, Draft::Cut::batches, samples); },
                       [&](const Supplied&) { return listed({}, Draft::Cut::by_size, samples); }},
      sampler);
  return scheme;
}

}  // namespace ringfeed::plan
