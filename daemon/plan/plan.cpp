#include "plan/plan.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace ringfeed::plan {
namespace {

constexpr int attempts_within_the_batch = 50;

}  // namespace

Plan::Plan(std::shared_ptr<const Draft> draft, Dice dice, const spec::Batching& batching, Origin origin)
    : draft_(std::move(draft)), dice_(dice), origin_(origin), batch_size_(batching.batch_size) {
  if (draft_->cut == Draft::Cut::steps || draft_->cut == Draft::Cut::batches) {
    slice_at_ends(batching);
    return;
  }
  dealing_.emplace(draft_->cut == Draft::Cut::own_order ? draft_->draws : draft_->order->size(), batching);
  length_ = {dealing_->steps(), dealing_->samples()};
  widest_ = std::min(batch_size_, length_.samples);
}

void Plan::slice_at_ends(const spec::Batching& batching) {
  const auto& ends = draft_->ends;
  const auto parts = std::ssize(ends);
  const auto part = [&](std::int64_t number) {
    const auto first = number == 0 ? 0 : ends[static_cast<std::size_t>(number) - 1];
    return Share{first, ends[static_cast<std::size_t>(number)] - first};
  };
  if (draft_->cut == Draft::Cut::batches) {
    const Dealing dealing(parts, one_at_a_time(batching));
    for (std::int64_t step = 0; step < dealing.steps(); ++step) {
      const auto number = dealing.share(step).first;
      const auto batch = part(number % parts);
      slices_.push_back({batch, batch.first, batch.count, batch.first + number / parts * ends.back()});
    }
  } else {
    for (std::int64_t number = 0; number < parts; ++number) {
      const auto step = part(number);
      const Dealing dealing(step.count, batching);
      if (dealing.steps() == 0) continue;
      const auto own = dealing.share(0);
      slices_.push_back({step, step.first + own.first, own.count, step.first + own.first});
    }
  }
  for (const auto& slice : slices_) {
    length_ = {length_.steps + 1, length_.samples + slice.count};
    widest_ = std::max(widest_, slice.count);
  }
}

Plan::Slice Plan::slice(std::int64_t step) const {
  step -= origin_.step;
  if (!dealing_) return slices_.at(static_cast<std::size_t>(step));
  const auto share = dealing_->share(step);
  const auto first = draft_->cut == Draft::Cut::own_order ? step * batch_size_ : share.first;
  return {{0, draft_->order->size()}, first, share.count, share.first};
}

Draws Plan::batch(std::int64_t step) const {
  const auto [within, first, count, position] = slice(step);
  Draws draws{origin_.position + position, std::vector<std::int64_t>(static_cast<std::size_t>(count))};
  auto at = (first - within.first) % within.count;
  for (std::span rest(draws.indices); !rest.empty(); at = 0) {
    const auto run = static_cast<std::size_t>(std::min(std::ssize(rest), within.count - at));
    draft_->order->read(within.first + at, rest.first(run));
    rest = rest.subspan(run);
  }
  return draws;
}

std::int64_t Plan::substitute(std::int64_t step, std::int64_t position, int attempt) const {
  auto random = dice_.at(static_cast<std::uint64_t>(position), spec::Purpose::substitute);
  for (int earlier = 0; earlier < attempt; ++earlier) random.bits();
  const auto among = attempt < attempts_within_the_batch ? slice(step).within : Share{0, draft_->order->size()};
  std::int64_t index = 0;
  draft_->order->read(among.first + static_cast<std::int64_t>(random.below(static_cast<std::uint64_t>(among.count))),
                      {&index, 1});
  return index;
}

}  // namespace ringfeed::plan
