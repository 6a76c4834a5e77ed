#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/filling.hpp"
#include "engine/pool.hpp"
#include "engine/read_ahead.hpp"
#include "engine/ring_budget.hpp"

namespace ringfeed::engine {

/// Keeps one ring full. Its own thread waits for free slots, draws each batch's samples and hands them to the pool,
/// so that neither a slow sampler nor a slow client holds up anyone else. Safe on any thread.
class Feed {
 public:
  using MakeCourse = std::function<std::shared_ptr<const Course>()>;

  /// `batches` counts the batches begun, and must outlive the feed.
  Feed(Pool& pool, std::shared_ptr<const RingGrant> grant, std::atomic<std::int64_t>& batches);
  ~Feed();

  const RingGrant& grant() const { return *grant_; }
  /// True once it has run out of memory and closed its ring.
  bool has_failed() const { return failed_; }
  /// The size of the largest ragged batch that did not fit into its slot.
  std::size_t largest_overflow() const { return findings_->largest_overflow; }

  /// Drops all earlier work, and fills the ring from `step` on. Returns the run that marks those slots.
  std::uint64_t start(std::shared_ptr<const Course> course, std::int64_t step);

  /// Works ahead on an epoch that may be asked for next, once all before it is under way.
  void speculate(std::string key, MakeCourse make_course);
  /// As `start` from step 0, if that epoch was speculated on. Batches whose files have changed are made again.
  std::optional<std::uint64_t> adopt(const std::string& key);

 private:
  std::shared_ptr<Run> add_run(Urgency urgency);
  void keep_only(const std::shared_ptr<Run>& kept);

  void dispatch(const std::stop_token& stop);
  void rest(bool worked);
  void drop_retired();
  bool review_held();
  bool fill_next();
  void fill(std::uint32_t slot, std::shared_ptr<Run> run, std::int64_t step);

  Pool& pool_;
  const std::shared_ptr<const RingGrant> grant_;
  const wire::Ring& ring_;
  std::atomic<std::int64_t>& batches_;
  std::atomic<bool> failed_ = false;
  const std::shared_ptr<Findings> findings_ = std::make_shared<Findings>();

  std::mutex mutex_;
  std::deque<std::shared_ptr<Run>> runs_;
  std::vector<std::shared_ptr<Run>> retired_;
  std::size_t exhausted_ = 0;  // How many of the first runs have no batch left to begin.
  std::uint64_t last_run_ = 0;

  // Only the thread uses these.
  std::vector<std::shared_ptr<Filling>> slots_;  // What each was last filled with.
  ReadAhead read_ahead_;
  std::jthread thread_;
};

}  // namespace ringfeed::engine
