#include "plan/order.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <new>
#include <numeric>
#include <ranges>
#include <vector>

#include "plan/weight_tree.hpp"
#include "spec/weights.hpp"

namespace ringfeed::plan {
namespace {

/// Each position's index is a function of that position alone.
template <class Function>
class Independent : public Order {
 public:
  Independent(std::int64_t size, Function index_at) : Order(size), index_at_(std::move(index_at)) {}

  void read(std::int64_t first, std::span<std::int64_t> out) const override {
    for (auto& index : out) index = static_cast<std::int64_t>(index_at_(static_cast<std::uint64_t>(first++)));
  }

 private:
  Function index_at_;
};

/// Each draw depends on all earlier ones, so they are made in turn, as far as any rank has read.
template <class Function>
class Unfolding : public Order {
 public:
  Unfolding(std::int64_t size, Function draw) : Order(size), draw_(std::move(draw)) {
    drawn_.reserve(static_cast<std::size_t>(size));
  }

  void read(std::int64_t first, std::span<std::int64_t> out) const override {
    const std::scoped_lock lock(mutex_);
    const auto end = static_cast<std::size_t>(first) + out.size();
    while (drawn_.size() < end) drawn_.push_back(static_cast<std::uint32_t>(draw_(drawn_.size())));
    std::copy_n(drawn_.begin() + first, out.size(), out.begin());
  }

 private:
  mutable std::mutex mutex_;
  mutable Function draw_;
  mutable std::vector<std::uint32_t> drawn_;
};

/// For as many draws as can wait for memory together.
using Fractions = std::array<double, 8>;

/// With replacement.
class WeightedDraws : public Order {
 public:
  WeightedDraws(std::int64_t size, WeightTree tree, Dice dice) : Order(size), tree_(std::move(tree)), dice_(dice) {}

  void read(std::int64_t first, std::span<std::int64_t> out) const override {
    Fractions wheres{};
    for (const auto group : std::views::chunk(out, std::ssize(wheres))) {
      for (std::size_t i = 0; i < group.size(); ++i) wheres[i] = dice_.at(first++).uniform();
      const auto spots = tree_.locate(wheres);
      for (const auto& spot : spots) tree_.prefetch(spot.block);
      for (auto&& [index, spot] : std::views::zip(group, spots)) {
        index = static_cast<std::int64_t>(tree_.pick(spot));
      }
    }
  }

 private:
  WeightTree tree_;
  Dice dice_;
};

/// Without replacement. Draws are located a group ahead, since those between seldom move one to another block.
class WeightedTakes {
 public:
  WeightedTakes(WeightTree tree, spec::Random random) : tree_(std::move(tree)), random_(random) { look_ahead(); }

  std::size_t operator()(std::uint64_t position) {
    const auto place = position % now_.wheres.size();
    if (place == 0) look_ahead();
    tree_.prefetch(next_.spots[place].block);
    return tree_.take(now_.wheres[place], now_.spots[place].block);
  }

 private:
  struct Group {
    Fractions wheres{};
    std::array<WeightTree::Spot, std::tuple_size_v<Fractions>> spots{};
  };

  void look_ahead() {
    now_ = next_;
    std::ranges::generate(next_.wheres, [&] { return random_.uniform(); });
    next_.spots = tree_.locate(next_.wheres);
  }

  WeightTree tree_;
  spec::Random random_;
  Group now_;
  Group next_;
};

template <template <class> class Kind, class Function>
std::unique_ptr<Order> make(std::int64_t size, Function function) {
  return std::make_unique<Kind<Function>>(size, std::move(function));
}

}  // namespace

std::unique_ptr<Order> sequential_order(std::int64_t samples) {
  return make<Independent>(samples, [](std::uint64_t position) { return position; });
}

std::unique_ptr<Order> shuffled_order(std::int64_t samples, std::int64_t draws, Dice dice) {
  // Fisher-Yates on an array that holds each entry XOR its place. The start is then all zeros, which calloc gives
  // without touching a page.
  const auto size = static_cast<std::uint64_t>(samples);
  const std::shared_ptr<std::uint32_t[]> moved(static_cast<std::uint32_t*>(std::calloc(size + 1, 4)), std::free);
  if (!moved) throw std::bad_alloc();
  return make<Unfolding>(draws, [moved, size, random = dice.at(0)](std::uint64_t position) mutable {
    auto* entries = moved.get();
    const auto other = position + random.below(size - position);
    const auto index = entries[other] ^ other;
    entries[other] = static_cast<std::uint32_t>(entries[position] ^ position ^ other);
    return index;
  });
}

std::unique_ptr<Order> listed_order(std::shared_ptr<const std::vector<std::uint32_t>> indices) {
  const auto size = std::ssize(*indices);
  return make<Independent>(size,
                           [indices = std::move(indices)](std::uint64_t position) { return (*indices)[position]; });
}

std::unique_ptr<Order> weighted_order(const Weighted& sampler, std::span<const double> weights, std::int64_t samples,
                                      std::int64_t draws, Dice dice) {
  if (weights.empty() || sampler.floor == 1) {
    spec::check_support("Weighted", sampler, samples, samples, draws);
    if (!sampler.replacement) return shuffled_order(samples, draws, dice);
    return make<Independent>(draws, [=](std::uint64_t position) { return dice.at(position).below(samples); });
  }
  WeightTree tree(weights, sampler.floor);
  if (tree.positive() == 0 && sampler.floor > 0) return weighted_order(sampler, {}, samples, draws, dice);
  spec::check_support("Weighted", sampler, samples, tree.positive(), draws);
  const auto all = static_cast<double>(samples);
  // Without replacement no sample comes more than once.
  const auto most = sampler.replacement ? all : all / static_cast<double>(std::max<std::int64_t>(draws, 1));
  Odds odds = [share = tree.shares(), all, most](std::int64_t index) { return std::min(share(index) * all, most); };
  std::unique_ptr<Order> order;
  if (sampler.replacement) {
    order = std::make_unique<WeightedDraws>(draws, std::move(tree), dice);
  } else {
    order = make<Unfolding>(draws, WeightedTakes(std::move(tree), dice.at(0)));
  }
  // A whole permutation holds each sample once, whatever its weight.
  if (sampler.replacement || draws < samples) order->odds = std::move(odds);
  return order;
}

}  // namespace ringfeed::plan
