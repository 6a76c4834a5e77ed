#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/lender.hpp"
#include "ringfeed/loader.hpp"
#include "wire/messages.hpp"
#include "wire/ring.hpp"

namespace ringfeed::client {

/// The client's side of a ring. The batches that it hands out may outlive it.
class RingReader {
 public:
  explicit RingReader(const wire::Started& started);

  std::int64_t id() const { return id_; }
  bool is_closed() const { return ring_.header().closed != 0; }
  std::optional<std::string> pin() const { return lender_.pin(Pinner::of_process()); }

  /// The slot with this step of this run, if it is filled. Gives back the slots of earlier runs.
  std::optional<std::uint32_t> find(std::uint64_t run, std::int64_t step) const;
  /// Sleeps until another slot may have been filled.
  void wait(std::chrono::milliseconds limit) const { ring_.header().filled.wait(limit); }

  bool has_overflowed(std::uint32_t slot) const {
    return ring_.slot(slot).label.content == wire::SlotContent::overflow;
  }
  /// The batch in a slot that `find` returned. Throws the failure that the slot holds instead.
  Batch take(std::uint32_t slot, Stats& stats, bool pin);
  /// Adds to what `ringfeed top` shows. For one thread at a time.
  void report(const Stats& more) const;

 private:
  std::int64_t id_;
  Lender lender_;
  const wire::Ring& ring_ = lender_.ring();
};

}  // namespace ringfeed::client
