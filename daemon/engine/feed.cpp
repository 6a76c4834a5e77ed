#include "engine/feed.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "sources/stalls.hpp"

namespace ringfeed::engine {

using namespace std::chrono_literals;

Feed::Feed(Pool& pool, std::shared_ptr<const RingGrant> grant, std::atomic<std::int64_t>& batches)
    : pool_(pool),
      grant_(std::move(grant)),
      ring_(grant_->ring),
      batches_(batches),
      slots_(ring_.slots()),
      read_ahead_(pool, ring_.slots()),
      thread_([this](const std::stop_token& stop) { dispatch(stop); }) {
  ::pthread_setname_np(thread_.native_handle(), "ringfeed-feed");
}

Feed::~Feed() {
  thread_.request_stop();
  const std::scoped_lock lock(mutex_);
  keep_only(nullptr);
}

std::shared_ptr<Run> Feed::add_run(Urgency urgency) {
  auto run = runs_.emplace_back(std::make_shared<Run>());
  run->id = ++last_run_;
  run->urgency = urgency;
  run->findings = findings_;
  ring_.header().freed.post_urgently();
  return run;
}

void Feed::keep_only(const std::shared_ptr<Run>& kept) {
  for (const auto& run : runs_) {
    run->urgency = run == kept ? Urgency::needed : Urgency::cancelled;
    if (run != kept) retired_.push_back(run);
  }
  std::erase_if(runs_, [&](const auto& run) { return run != kept; });
  exhausted_ = 0;
  ring_.header().freed.post_urgently();
}

std::uint64_t Feed::start(std::shared_ptr<const Course> course, std::int64_t step) {
  const std::scoped_lock lock(mutex_);
  keep_only(nullptr);
  const auto run = add_run(Urgency::needed);
  if (course->substitute) run->end_step = step + 1;
  run->course = std::move(course);
  run->next_step = step;
  return run->id;
}

void Feed::speculate(std::string key, MakeCourse make_course) {
  const std::scoped_lock lock(mutex_);
  const auto run = add_run(Urgency::speculative);
  run->key = std::move(key);
  run->make_course = std::move(make_course);
}

std::optional<std::uint64_t> Feed::adopt(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (runs_.empty() || runs_.back()->urgency != Urgency::speculative || runs_.back()->key != key) return {};
  const auto run = runs_.back();
  keep_only(run);
  return run->id;
}

void Feed::dispatch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      bool worked = false;
      while (!stop.stop_requested() && (review_held() || fill_next())) worked = true;
      drop_retired();
      if (!worked) pool_.relieve(1s);
      if (!stop.stop_requested()) rest(worked);
    } catch (const std::exception&) {
      // Out of memory. The client hears of it from the ring, and all other loaders go on.
      failed_ = true;
      return ring_.close();
    }
  }
}

void Feed::rest(bool worked) {
  const auto ready = worked ? ring_.filled_slots() : 0;
  // Waking this thread for each slot would cost a fast client more than the batch does. One that is slow, or keeps its
  // batches, is served after a millisecond. Both waits have a limit, since the client can overwrite the semaphore.
  ready >= 8 ? ring_.header().freed.wait(1ms, ready / 2) : ring_.header().freed.wait(500ms);
}

/// Freeing an epoch's order and weights takes milliseconds, so it waits until the next epoch is under way.
void Feed::drop_retired() {
  std::vector<std::shared_ptr<Run>> retired;
  const std::scoped_lock lock(mutex_);
  if (retired_.size() > 2 ||
      std::ranges::any_of(slots_, [](const auto& slot) { return slot && slot->urgency() != Urgency::cancelled; })) {
    retired.swap(retired_);
  }
}

bool Feed::review_held() {
  auto earliest = slots_.end();
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (!*slot || (*slot)->phase() != Filling::Phase::held || (*slot)->urgency() == Urgency::speculative) continue;
    if (earliest == slots_.end() || (*slot)->step() < (*earliest)->step()) earliest = slot;
  }
  if (earliest == slots_.end()) return false;
  const auto held = *earliest;
  if (held->urgency() == Urgency::cancelled || held->is_current()) {
    held->deliver();
  } else {
    fill(static_cast<std::uint32_t>(earliest - slots_.begin()), held->owner(), held->step());
  }
  return true;
}

bool Feed::fill_next() {
  std::optional<std::uint32_t> free;
  for (auto slot = ring_.slots(); slot-- > 0;) {
    auto& last = slots_[slot];
    if (last && last->phase() == Filling::Phase::delivered && ring_.slot(slot).state == wire::SlotState::free)
      last.reset();
    if (!last) free = slot;
  }
  std::unique_lock lock(mutex_);
  if (!free || exhausted_ == runs_.size()) return false;
  auto run = runs_[exhausted_];
  lock.unlock();

  if (!run->course) run->course = run->make_course();
  if (run->next_step < run->end_step.value_or(run->course->plan.end_step())) {
    const auto step = run->next_step++;
    fill(*free, std::move(run), step);
    ++batches_;
  } else {
    lock.lock();
    if (exhausted_ < runs_.size() && runs_[exhausted_] == run) ++exhausted_;
  }
  return true;
}

void Feed::fill(std::uint32_t slot, std::shared_ptr<Run> run, std::int64_t step) {
  const auto stalls = sources::stalls();
  const auto filling = slots_[slot] = std::make_shared<Filling>(ring_, slot, std::move(run), step);
  if (filling->items() > 0) {
    read_ahead_.submit(filling, sources::stalls() != stalls, findings_->stalls.exchange(0));
  } else {
    filling->run(0, 0);
  }
}

}  // namespace ringfeed::engine
