#include "engine/read_ahead.hpp"

#include <algorithm>
#include <utility>

#include "sources/stalls.hpp"

namespace ringfeed::engine {
namespace {

/// What one loader may hold of files that wait for a worker. The rest waits in the kernel's page cache.
constexpr std::size_t max_fetched_bytes = 256 << 20;
/// Storage counts as slow while at least one read in so many stalls.
constexpr std::size_t reads_per_stall = 32;

}  // namespace

/// Fetches a batch's samples, and then hands it to the workers.
class ReadAhead::Fetch : public Task {
 public:
  Fetch(ReadAhead& owner, std::shared_ptr<Filling> filling)
      : owner_(owner), filling_(std::move(filling)), left_(filling_->items()) {}

  std::size_t items() const override { return filling_->items(); }
  Urgency urgency() const override { return filling_->urgency(); }

  void run(std::size_t first, std::size_t count) noexcept override {
    filling_->fetch(first, count, max_fetched_bytes / owner_.slots_);
    if (left_.fetch_sub(count) > count) return;
    try {
      owner_.workers_.submit(owner_.lane_, filling_);
    } catch (const std::bad_alloc&) {
      filling_->run(0, items());
    }
    --owner_.fetching_;
  }

 private:
  ReadAhead& owner_;
  const std::shared_ptr<Filling> filling_;
  std::atomic<std::size_t> left_;
};

void ReadAhead::submit(const std::shared_ptr<Filling>& filling, bool stalled, std::size_t stalls) {
  if (wary_for_ == 0) {
    if (fetching_ == 0) readers_.reset();
    // Trying one sample here finds storage slow, or hung, before any worker does.
    const auto before = sources::stalls();
    filling->fetch(0, 1, max_fetched_bytes / slots_);
    stalled |= sources::stalls() != before;
  }
  // What the readers find out comes up to a ring of batches late.
  if (stalled || stalls * reads_per_stall >= filling->items()) wary_for_ = 2 * slots_;
  if (wary_for_ == 0) return workers_.run_or_submit(lane_, filling);

  --wary_for_;
  if (!readers_) readers_.emplace(std::clamp(4 * workers_.workers(), 32, 64), "ringfeed-reader");
  ++fetching_;
  readers_->submit(readers_lane_, std::make_shared<Fetch>(*this, filling));
}

}  // namespace ringfeed::engine
