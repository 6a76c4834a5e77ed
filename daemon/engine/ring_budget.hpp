#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "wire/fd.hpp"
#include "wire/ring.hpp"

namespace ringfeed::engine {

/// A ring, which counts against the budget until this object is gone.
struct RingGrant {
  std::int64_t id = 0;
  wire::Fd memory;
  wire::Ring ring;
  bool locked = false;
};

/// Makes rings within a memory budget. It must outlive them. Safe on any thread.
class RingBudget {
 public:
  struct Settings {
    std::size_t bytes = 0;
    std::optional<int> slots;  ///< Default: by the size of a batch.
    bool lock = true;
  };

  explicit RingBudget(Settings settings) : settings_(settings) {}

  /// A ring for batches of `samples` samples, as deep as `workers` workers need and the budget allows.
  /// Unless it is to be `deep`, it tries to stay within the CPU's cache.
  /// Throws a DaemonError with the bytes needed and free if not even two slots fit.
  std::shared_ptr<const RingGrant> grant(std::size_t slot_bytes, std::int64_t samples, int workers, bool deep = false);

  std::size_t budget() const { return settings_.bytes; }
  std::size_t bytes() const;

 private:
  const Settings settings_;

  mutable std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::int64_t last_id_ = 0;
};

}  // namespace ringfeed::engine
