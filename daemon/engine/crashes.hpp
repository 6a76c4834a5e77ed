#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "wire/crash_log.hpp"

namespace ringfeed::engine {

/// The samples of one loader on which earlier daemons have crashed. Safe on any thread.
class Crashes {
 public:
  /// While it lives, a crash of this thread goes into the log, as that of the sample last begun.
  class Witness {
   public:
    /// Without `crashes` it does nothing.
    explicit Witness(const Crashes* crashes) : crashes_(crashes) {}
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;
    ~Witness();

    /// Throws DataError if the sample is known to crash a daemon.
    void begin(std::int64_t index) const;

   private:
    const Crashes* const crashes_;
  };

  explicit Crashes(const wire::Fd& log);

 private:
  const std::shared_ptr<wire::CrashEntries> log_;
  std::vector<std::uint64_t> known_;  // A sorted copy, since the client can write to the log.
};

}  // namespace ringfeed::engine
