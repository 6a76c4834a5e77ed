#include "server/meter.hpp"

#include <algorithm>

namespace ringfeed::server {
namespace {

/// The share of its time that a trainer must lose to something for that to be its bottleneck.
constexpr double notable_share = 0.1;

void add(std::uint64_t count, std::int64_t& total) {
  // The most that a reader of JSON is sure to take.
  constexpr std::uint64_t most = std::uint64_t{1} << 53;
  total = static_cast<std::int64_t>(std::min(static_cast<std::uint64_t>(total) + std::min(count, most), most));
}

}  // namespace

void add_tally(const wire::Tally& tally, wire::LoaderStatus& status) {
  add(tally.batches, status.batches_taken);
  add(tally.samples, status.samples);
  add(tally.skipped, status.skipped);
  status.wait_seconds += static_cast<double>(tally.wait_ns) / 1e9;
  status.sync_seconds += static_cast<double>(tally.sync_ns) / 1e9;
}

void Meter::record(const wire::LoaderStatus& status, Time now) {
  readings_.push_back(
      {now, status.samples, status.cache_hits, status.cache_misses, status.wait_seconds, status.sync_seconds});
  while (readings_.size() > 1 && now - readings_.front().time >= window) readings_.pop_front();
}

void Meter::judge(wire::LoaderStatus& status, Time now) const {
  const auto& then = readings_.front();
  const double seconds = std::max(std::chrono::duration<double>(now - then.time).count(), 1e-3);
  const auto share = [&](double part) { return std::clamp(part / seconds, 0.0, 1.0); };
  const auto samples = std::max<std::int64_t>(status.samples - then.samples, 0);
  const auto sync_share = share(status.sync_seconds - then.sync_seconds);
  status.samples_per_second = static_cast<double>(samples) / seconds;
  status.wait_share = share(status.wait_seconds - then.wait_seconds);

  // These two start again when the loader's dataset or sampler is replaced.
  const auto hits = status.cache_hits - then.cache_hits;
  const auto misses = status.cache_misses - then.cache_misses;
  if (std::min(hits, misses) >= 0 && hits + misses > 0) {
    status.cache_hit_share = static_cast<double>(hits) / static_cast<double>(hits + misses);
  }

  using enum wire::Bottleneck;
  if (std::max(status.wait_share, sync_share) >= notable_share) {
    status.bottleneck = status.wait_share >= sync_share ? loader : ranks;
  } else {
    status.bottleneck = samples > 0 ? trainer : idle;
  }
}

}  // namespace ringfeed::server
