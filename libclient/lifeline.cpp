#include "client/lifeline.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <tuple>
#include <utility>

#include "client/entropy.hpp"

namespace ringfeed::client {
namespace {

using namespace std::chrono_literals;

/// For a daemon that has never answered. It may be starting, but its socket's name may as well be mistyped.
constexpr Seconds first_patience = 5s;
constexpr Seconds warn_of_absence_after = 5s;
/// Stops a loader from crashing one daemon after another, under all jobs on the node.
constexpr int max_deaths = 10;

/// Sleeps for `wait_slice`, and returns whether to go on.
bool doze(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, wait_slice, [&] { return stop.stop_requested(); });
}

}  // namespace

Lifeline::Lifeline(ClientOptions options, std::optional<Seconds> timeout, std::function<void(Link&)> on_return)
    : options_(std::move(options)),
      patience_(patience_for(timeout)),
      on_return_(std::move(on_return)),
      process_(::getpid()) {
  connect();
  address_ = link_->address();
  waited_ = {};
  watcher_ = std::make_unique<std::jthread>([this](const std::stop_token& stop) { watch(stop); });
}

Lifeline::~Lifeline() {
  if (is_inherited()) std::ignore = watcher_.release();  // The thread is the parent's.
}

bool Lifeline::is_inherited() const { return ::getpid() != process_; }

void Lifeline::tell(const wire::Request& request) noexcept {
  const auto held = hold();
  link_->tell(request);
}

void Lifeline::close(const std::string& reason) {
  if (is_inherited()) return;
  const auto held = hold();
  link_->close(reason);
}

/// Pauses are added up, not timed: a job that was suspended together with its daemon must go on.
void Lifeline::pause() {
  const auto length = std::clamp<Seconds>(waited_ / 4, 5ms, wait_slice);
  std::this_thread::sleep_for(length);
  waited_ += length;
  if (options_.on_wait) options_.on_wait();
}

void Lifeline::connect() {
  for (auto limit = std::min(first_patience, patience_); !link_;) {
    try {
      link_ = Link::open(options_, IfNone::start_private, patience_);
    } catch (const Absent& absence) {
      if (dynamic_cast<const Lost*>(&absence) != nullptr) limit = patience_;
      if (waited_ >= limit) throw DaemonError(absence.what());
      pause();
    }
  }
}

std::shared_ptr<Link> Lifeline::dial(const ClientOptions& options) const {
  return Link::open(locate_again(options, address_), options, patience_);
}

/// The other thread may have been quicker, or a call from `on_wait`.
void Lifeline::adopt(std::shared_ptr<Link> link) {
  const auto held = hold();
  if (!link_->is_lost()) return;
  link->set_options(options_);
  link_ = std::move(link);
  ++generation_;
  waited_ = {};
  if (on_return_) on_return_(*link_);
}

void Lifeline::recover(const Lost& loss, int deaths) {
  if (deaths == max_deaths) {
    throw DaemonError(fmt::format(
        "{} So have the {} before it, all during this one call. It may be out of memory: see its log and the kernel's.",
        loss.what(), max_deaths - 1));
  }
  // Loaders that a crash loop merely catches sit some of it out, and so do not give up together with its cause.
  for (auto slices = deaths > 2 ? random_bits() % deaths : 0; slices > 0; --slices) {
    std::this_thread::sleep_for(wait_slice);
    if (options_.on_wait) options_.on_wait();
  }
  for (bool warned = false; link_->is_lost();) {
    try {
      return adopt(dial(options_));
    } catch (const Absent& absence) {
      if (waited_ >= patience_) {
        throw DaemonError(fmt::format("{} None has taken its place within {:.0f} s: {}", loss.what(), patience_.count(),
                                      absence.what()));
      }
    }
    if (waited_ >= warn_of_absence_after && !std::exchange(warned, true))
      warn(options_, fmt::format("{} Waiting up to {:.0f} s for it to come back.", loss.what(), patience_.count()));
    pause();
  }
}

void Lifeline::watch(const std::stop_token& stop) {
  ::pthread_setname_np(::pthread_self(), "ringfeed-watch");
  sigset_t signals;
  ::sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const ClientOptions own{.program = options_.program, .on_wait = [&] {
                            if (stop.stop_requested()) throw DaemonError("the loader is closed.");
                          }};

  // Once it has given up on a link, the next call tries again, and reports the cause.
  for (Seconds waited{}; doze(stop);) {
    try {
      // A caller that holds the mutex finds out by itself.
      std::unique_lock lock(mutex_, std::try_to_lock);
      if (!lock || !link_->is_lost()) {
        waited = {};
      } else if (waited < patience_) {
        lock.unlock();
        auto link = dial(own);
        if (lock.try_lock()) adopt(std::move(link));
      }
    } catch (const Absent&) {
      waited += wait_slice;
    } catch (const std::exception&) {
      waited = patience_;
    }
  }
}

}  // namespace ringfeed::client
