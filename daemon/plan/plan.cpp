#include "plan/plan.hpp"

#include <algorithm>

#include "ringfeed/error.hpp"
#include "spec/overloaded.hpp"

namespace ringfeed::plan {
namespace {

bool draws_per_rank(const Recipe& recipe) {
  const auto* weighted = std::get_if<Weighted>(&recipe.sampler);
  return weighted != nullptr && weighted->per_rank;
}

/// The draws of an epoch, in the whole job.
std::int64_t total_draws(const Recipe& recipe) {
  const auto* weighted = std::get_if<Weighted>(&recipe.sampler);
  if (weighted == nullptr) return recipe.dataset_size;
  if (recipe.dataset_size == 0) throw ArgumentError("Weighted: the dataset is empty.");
  return weighted->num_samples.value_or(recipe.dataset_size);
}

}  // namespace

Length measure(const Recipe& recipe) {
  const Dealing dealing(total_draws(recipe), recipe.batching);
  return {dealing.steps(), dealing.samples()};
}

std::int64_t order_size(const Recipe& recipe) {
  return draws_per_rank(recipe) ? measure(recipe).samples : total_draws(recipe);
}

Dice dice_for(const Recipe& recipe, std::uint64_t seed, std::int64_t epoch) {
  return {seed, epoch, draws_per_rank(recipe) ? static_cast<std::uint64_t>(recipe.batching.rank) + 1 : 0};
}

std::unique_ptr<Order> make_order(const Recipe& recipe, Dice dice, std::span<const double> weights) {
  const auto samples = recipe.dataset_size;
  return std::visit(spec::Overloaded{[&](const Sequential&) { return sequential_order(samples); },
                                     [&](const Shuffled&) { return shuffled_order(samples, samples, dice); },
                                     [&](const Weighted& sampler) {
                                       return weighted_order(sampler, weights, samples, order_size(recipe), dice);
                                     }},
                    recipe.sampler);
}

Plan::Plan(const Recipe& recipe, Dice dice, std::shared_ptr<const Order> order)
    : batch_size_(recipe.batching.batch_size),
      dealing_(total_draws(recipe), recipe.batching),
      dice_(dice),
      order_(std::move(order)) {}

std::int64_t Plan::widest() const { return std::min(batch_size_, dealing_.samples()); }

Draws Plan::batch(std::int64_t step) const {
  const auto share = dealing_.share(step);
  Draws draws{share.first, std::vector<std::int64_t>(static_cast<std::size_t>(share.count))};
  auto position = dice_.owner != 0 ? step * batch_size_ : share.first;
  for (std::span rest(draws.indices); !rest.empty();) {
    position %= order_->size();
    const auto count = std::min(std::ssize(rest), order_->size() - position);
    order_->read(position, rest.first(static_cast<std::size_t>(count)));
    rest = rest.subspan(static_cast<std::size_t>(count));
    position += count;
  }
  return draws;
}

std::int64_t Plan::substitute(std::int64_t position, int attempt) const {
  auto random = dice_.at(static_cast<std::uint64_t>(position), spec::Purpose::substitute);
  for (int earlier = 0; earlier < attempt; ++earlier) random.bits();
  std::int64_t index = 0;
  order_->read(static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(order_->size()))), {&index, 1});
  return index;
}

}  // namespace ringfeed::plan
