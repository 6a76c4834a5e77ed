#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/lifeline.hpp"
#include "client/membership.hpp"
#include "client/ring_reader.hpp"
#include "client/setup.hpp"

namespace ringfeed::client {

/// A place in one epoch. With the setup and the key, any daemon can go on from here.
struct Cursor {
  std::shared_ptr<const Setup> setup;
  wire::EpochKey key;
  std::int64_t step = 0;
  std::int64_t held = 0;      ///< The steps before `step` that are not delivered yet.
  std::int64_t end_step = 0;  ///< Of the epoch, or of the key's piece of it.
  bool prefetch_next_epoch = false;
  std::optional<wire::Substitute> substitute;
  std::shared_ptr<const void> ticket;

  bool is_over() const { return step >= end_step && key.piece.last; }
};

/// All that a loader has at its daemon. Each call carries on at the next daemon if that one goes, so `Lost` never
/// comes out of it. `Options::on_wait` may call back into it.
class Session {
 public:
  explicit Session(const Options& options);

  bool is_inherited() const { return line_.is_inherited(); }
  void close(const std::string& reason) { line_.close(reason); }

  std::shared_ptr<const Setup> prepare(const wire::Prepare& request);
  /// Makes a request that refers to `setup`, and that may be repeated.
  template <class Answer>
  Answer ask(const std::shared_ptr<const Setup>& setup, const wire::Request& request) {
    return line_.persist([&](Link& link) {
      use(link, setup);
      return link.call<Answer>(request);
    });
  }

  wire::Met meet(const std::shared_ptr<const Setup>& setup, const Options& options, Placement placement,
                 wire::Offer offer);

  /// Waits for the batch at `cursor` and moves past it, also when it is a DataError.
  /// It is quickest when the calls follow one cursor.
  Batch fetch(Cursor& cursor, std::optional<Seconds> timeout, Stats& stats, bool pin = false);
  /// A batch of the one sample that takes the place of one in batch `step`, which must lie in the cursor's piece.
  /// The next `fetch` starts the ring anew.
  Batch substitute(Cursor cursor, std::int64_t step, wire::Substitute which, std::optional<Seconds> timeout);

  /// Adds to what `ringfeed top` shows. `fetch` adds its own waits, as they go on.
  void report(const Stats& more) const {
    if (ring_) ring_->report(more);
  }

 private:
  void forget_lost_daemon();
  std::shared_ptr<const Setup> prepare(Link& link, wire::Prepare request);
  void use(Link& link, const std::shared_ptr<const Setup>& setup);
  void start(Link& link, Cursor& cursor);
  Batch await_batch(Link& link, Cursor& cursor, std::optional<Seconds> timeout, Stats& stats, bool pin);

  std::uint64_t generation_ = 0;  // Of the link that the setup and the ring belong to.
  std::shared_ptr<const Setup> in_use_;
  Membership membership_;
  // These tell a call whether one made from `on_wait` has overtaken it.
  std::uint64_t prepares_ = 0;
  std::uint64_t starts_ = 0;

  std::shared_ptr<RingReader> ring_;
  std::uint64_t run_ = 0;
  std::shared_ptr<const void> ticket_;  // Shared with the cursor whose batches the ring is being filled with.

  Lifeline line_;  // Last, since its thread uses the membership.
};

}  // namespace ringfeed::client
