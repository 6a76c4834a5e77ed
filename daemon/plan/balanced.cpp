#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "plan/scheme.hpp"
#include "plan/strata.hpp"
#include "ringfeed/error.hpp"
#include "spec/overloaded.hpp"
#include "spec/rules.hpp"

namespace ringfeed::plan {
namespace {

using Counts = std::vector<std::uint64_t>;

Counts quotas_of(const std::vector<Stratum>& classes, const PerClass& per_class) {
  Counts sizes;
  for (const auto& one : classes) sizes.push_back(one.members.size());
  return std::visit(
      spec::Overloaded{[&](Quota quota) {
                         const auto [least, most] = std::ranges::minmax(sizes);
                         const auto mean = std::reduce(sizes.begin(), sizes.end()) / sizes.size();
                         return Counts(sizes.size(), quota == Quota::min ? least : quota == Quota::max ? most : mean);
                       },
                       [&](std::int64_t count) { return Counts(sizes.size(), count); },
                       [&](const std::map<std::int64_t, std::int64_t>& counts) {
                         for (const auto& item : counts) {
                           const auto found = std::ranges::lower_bound(classes, item.first, {}, &Stratum::label);
                           if (found == classes.end() || found->label != item.first) {
                             throw ArgumentError(fmt::format(
                                 "Balanced: per_class names the label {}, which no sample has.", item.first));
                           }
                           sizes[found - classes.begin()] = item.second;
                         }
                         return sizes;
                       }},
      per_class);
}

/// Each epoch takes up a class where the one before left it. The class gets a new order whenever an epoch ends just
/// as a round does, which is the only time that this cannot bring a sample twice.
Carousel resume(const Stratum& stratum, std::uint64_t quota, Dice dice, std::uint64_t number) {
  const auto size = stratum.members.size();
  const auto epoch = static_cast<std::uint64_t>(dice.epoch);
  const auto period = size / std::gcd(size, quota);
  dice.epoch = static_cast<std::int64_t>(epoch / period);
  return {stratum, dice.at(number, spec::Purpose::members), epoch % period * quota % size};
}

Odds odds_of(const std::vector<Stratum>& classes, const Counts& quotas, std::size_t samples) {
  const auto odds = std::make_shared<std::vector<float>>(samples);
  const auto scale = static_cast<double>(samples) / static_cast<double>(std::reduce(quotas.begin(), quotas.end()));
  for (std::size_t number = 0; number < classes.size(); ++number) {
    const auto& members = classes[number].members;
    const auto each = scale * static_cast<double>(quotas[number]) / static_cast<double>(members.size());
    for (const auto member : members) (*odds)[member] = static_cast<float>(each);
  }
  return [odds](std::int64_t index) { return (*odds)[static_cast<std::size_t>(index)]; };
}

}  // namespace

Drafter balanced(std::span<const std::int64_t> labels, const PerClass& per_class, std::int64_t max_draws) {
  auto classes = stratify(labels);
  auto quotas = quotas_of(classes, per_class);
  if (const auto draws = std::reduce(quotas.begin(), quotas.end()); draws == 0 || std::cmp_greater(draws, max_draws)) {
    throw ArgumentError(fmt::format(
        "Balanced: the quotas add up to {}, and 1 to {} are allowed (limits.samples in the daemon's config).", draws,
        max_draws));
  }
  const auto odds = odds_of(classes, quotas, labels.size());
  return [odds, classes = std::move(classes), quotas = std::move(quotas)](Dice dice, std::span<const double>,
                                                                          const spec::Batching&) {
    auto order = std::make_shared<std::vector<std::uint32_t>>();
    std::vector<Carousel> carousels;
    for (std::uint32_t number = 0; number < classes.size(); ++number) {
      order->insert(order->end(), quotas[number], number);
      carousels.push_back(resume(classes[number], quotas[number], dice, number));
    }
    auto random = dice.at(0);
    random.shuffle(*order);
    for (auto& entry : *order) entry = carousels[entry].next();
    Draft draft{listed_order(std::move(order))};
    draft.order->odds = odds;
    return draft;
  };
}

}  // namespace ringfeed::plan
