#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/assembly.hpp"
#include "engine/pool.hpp"
#include "wire/ring.hpp"

namespace ringfeed::engine {

/// What the makers of batches tell their feed.
struct Findings {
  std::atomic<std::size_t> largest_overflow = 0;  ///< The size of a ragged batch that did not fit.
  std::atomic<std::size_t> stalls = 0;
};

/// Consecutive batches of one epoch.
struct Run {
  std::uint64_t id = 0;
  std::string key;  ///< Equal for runs that give the same bytes from the same files.
  std::atomic<Urgency> urgency = Urgency::needed;
  std::shared_ptr<Findings> findings;

  // Only the feed's thread uses these.
  std::function<std::shared_ptr<const Course>()> make_course;
  std::shared_ptr<const Course> course;
  std::int64_t next_step = 0;
  std::optional<std::int64_t> end_step;  ///< Default: the plan's.
};

/// A batch on its way into a slot. The worker that finishes it shows it to the client, unless it was begun on
/// speculation: then it is held back until the feed has checked it.
class Filling : public Task {
 public:
  enum class Phase { working, held, delivered };

  Filling(wire::Ring ring, std::uint32_t slot, std::shared_ptr<Run> run, std::int64_t step);

  std::size_t items() const override { return items_; }
  Urgency urgency() const override { return run_->urgency; }
  void run(std::size_t first, std::size_t count) noexcept override;
  /// As `Assembly::fetch`. It comes before any `run`.
  void fetch(std::size_t first, std::size_t count, std::size_t max_bytes) noexcept;

  Phase phase() const { return phase_; }
  const std::shared_ptr<Run>& owner() const { return run_; }
  std::int64_t step() const { return step_; }

  /// Needs the phase `held`.
  bool is_current() const { return assembly_.is_current(); }
  /// Hands the slot to the client, or frees it if the run is cancelled. No worker may be left at work on it.
  void deliver();

 private:
  template <class Work>
  void unless_cancelled(Work work);
  bool slot_is_too_small() const { return assembly_.bytes() > ring_.slot_bytes(); }

  const wire::Ring ring_;
  const std::uint32_t slot_;
  const std::shared_ptr<Run> run_;
  const std::int64_t step_;
  const bool speculative_;
  Assembly assembly_;
  const std::size_t items_;
  std::atomic<std::size_t> left_;
  std::atomic<Phase> phase_ = Phase::working;
};

}  // namespace ringfeed::engine
