#include "client/session.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

namespace ringfeed::client {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Session::Session(const Options& options)
    : line_(options.client, options.timeout, [this](Link& link) { membership_.come_back(link); }) {}

/// Not on the lifeline's thread, since dropping a ring may call CUDA.
void Session::forget_lost_daemon() {
  if (generation_ == line_.generation()) return;
  generation_ = line_.generation();
  in_use_.reset();
  ticket_.reset();
  ring_.reset();
}

std::shared_ptr<const Setup> Session::prepare(const wire::Prepare& request) {
  return line_.persist([&](Link& link) { return prepare(link, request); });
}

std::shared_ptr<const Setup> Session::prepare(Link& link, wire::Prepare request) {
  forget_lost_daemon();
  in_use_.reset();
  const auto turn = ++prepares_;
  auto found = link.call<wire::Prepared>(request);
  request.dataset = found.dataset;
  auto setup = std::make_shared<const Setup>(Setup{std::move(request), std::move(found)});
  if (turn == prepares_) in_use_ = setup;
  return setup;
}

/// Makes `setup` the one that later requests refer to.
void Session::use(Link& link, const std::shared_ptr<const Setup>& setup) {
  forget_lost_daemon();
  while (in_use_ != setup) {
    const auto again = prepare(link, setup->request);
    if (again->found.fingerprint != setup->found.fingerprint) {
      throw DataError("the dataset's files have been added to, removed or renamed since the loader first read it.");
    }
    if (in_use_ == again) in_use_ = setup;
  }
}

wire::Met Session::meet(const std::shared_ptr<const Setup>& setup, const Options& options, Placement placement,
                        wire::Offer offer) {
  return membership_.meet(line_, [&](Link& link) { use(link, setup); }, options, placement, std::move(offer));
}

void Session::start(Link& link, Cursor& cursor) {
  use(link, cursor.setup);
  ticket_.reset();
  const auto turn = ++starts_;
  const auto started =
      link.call<wire::Started>(wire::Start{cursor.key, cursor.step, cursor.prefetch_next_epoch, cursor.substitute});
  if (turn != starts_) return;
  if (!ring_ || ring_->id() != started.ring_id) ring_ = std::make_shared<RingReader>(started);
  run_ = started.run;
  ticket_ = cursor.ticket = std::make_shared<char>();
}

Batch Session::fetch(Cursor& cursor, std::optional<Seconds> timeout, Stats& stats, bool pin) {
  return line_.persist([&](Link& link) { return await_batch(link, cursor, timeout, stats, pin); });
}

Batch Session::await_batch(Link& link, Cursor& cursor, std::optional<Seconds> timeout, Stats& stats, bool pin) {
  forget_lost_daemon();
  const auto begun = Clock::now();
  auto next_check = begun + wait_slice / 2;
  auto next_heartbeat = begun + 1s;
  auto count_wait = [&, counted = begun] mutable {
    const auto now = Clock::now();
    const auto seconds = Seconds(now - std::exchange(counted, now)).count();
    stats.wait_seconds += seconds;
    report({.wait_seconds = seconds});
  };
  while (true) {
    while (!ticket_ || cursor.ticket != ticket_) start(link, cursor);
    if (ring_->is_closed()) {
      ticket_.reset();
      link.call(wire::Hello());
      throw DaemonError("the daemon has closed this loader's ring, for lack of memory.");
    }
    if (const auto failure = pin ? ring_->pin() : std::nullopt) {
      link.warn(*failure);
      continue;
    }
    if (const auto slot = ring_->find(run_, cursor.step)) {
      if (ring_->has_overflowed(*slot)) {
        ticket_.reset();
        continue;
      }
      ++cursor.step;
      count_wait();
      return ring_->take(*slot, stats, pin);
    }

    if (timeout && Clock::now() - begun > *timeout) {
      throw DaemonError(
          fmt::format("batch {} was not ready within the timeout of {} s.", cursor.step, timeout->count()));
    }
    count_wait();
    ring_->wait(wait_slice);
    if (const auto now = Clock::now(); now >= next_heartbeat) {
      next_heartbeat = now + 1s;
      link.call(wire::Hello());
    } else if (now >= next_check) {
      next_check = now + wait_slice / 2;
      link.check();
    }
  }
}

Batch Session::substitute(Cursor cursor, std::int64_t step, wire::Substitute which, std::optional<Seconds> timeout) {
  cursor.step = step;
  cursor.substitute = which;
  cursor.prefetch_next_epoch = false;
  cursor.ticket.reset();
  Stats uncounted;
  return fetch(cursor, timeout, uncounted);
}

}  // namespace ringfeed::client
