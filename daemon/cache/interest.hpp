#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "cache/cache.hpp"

namespace ringfeed::cache {

/// One loader's use of the cache, which must outlive it. Safe on any thread.
class Interest {
 public:
  /// Loaders that give the same `dataset` must number the same samples alike.
  Interest(Cache& cache, const std::string& dataset, std::int64_t samples)
      : cache_(cache), demand_(cache.demand_for(dataset, samples)) {}
  Interest(const Interest&) = delete;
  Interest& operator=(const Interest&) = delete;
  ~Interest() { demand_->expect(this, nullptr); }

  /// Says how the loader draws from now on. Without odds, uniformly.
  void expect(Odds odds);
  void count_draws(std::int64_t draws) { demand_->count_draws(draws); }

  // Images, by how they were made.
  std::atomic<std::int64_t> from_pixels = 0;
  std::atomic<std::int64_t> from_entry_points = 0;
  std::atomic<std::int64_t> from_scratch = 0;

 private:
  friend class Want;

  Cache& cache_;
  const std::shared_ptr<Demand> demand_;
};

/// A loader's wish for one of its samples, through which that sample reaches the cache.
class Want {
 public:
  Interest* interest = nullptr;  ///< Null for a loader that does without the cache. The calls below need one.
  std::int64_t index = 0;        ///< In the loader's outermost dataset.

  std::shared_ptr<const void> find(Kind kind, const Key& key) const;
  /// Whether `keep` is likely to find room. It pushes no image out.
  bool would_keep(Kind kind, std::size_t bytes) const;
  /// Finds room first, and only then calls `make`. Returns what that made, or null.
  std::shared_ptr<const void> keep(Kind kind, const Key& key, std::size_t bytes,
                                   const std::function<std::shared_ptr<const void>()>& make) const;

 private:
  Entry entry_for(const Key& key, std::size_t bytes) const;
};

}  // namespace ringfeed::cache
