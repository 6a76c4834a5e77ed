#include "server/server.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>
#include <cstdlib>
#include <ranges>

#include "server/connection.hpp"
#include "server/listener.hpp"
#include "server/log.hpp"
#include "server/machine.hpp"
#include "server/roster.hpp"
#include "wire/frames.hpp"

namespace ringfeed::server {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::awaitable;

/// How long a shutdown waits for reads that hang.
constexpr auto shutdown_limit = 5s;

/// A private daemon waits for the next run the longer, the more of its cache that run would have to make again.
std::chrono::seconds idle_limit(std::size_t cached_bytes) {
  return std::min<std::chrono::seconds>(10s + std::chrono::seconds(cached_bytes >> 22), 5min);
}

/// Before any request is read, so that those who are not served hold nothing here.
void refuse(const wire::Fd& socket, const Peer& peer, const std::string& objection) {
  spdlog::warn("refused process {} of user {}, with: {}", peer.pid, peer.uid, objection);
  try {
    wire::FrameWriter({0, wire::pack(wire::Reply(wire::Failure{wire::FailureKind::daemon, objection}))})
        .write_some(socket.get());
  } catch (const wire::Hangup&) {
    spdlog::debug("process {} has hung up", peer.pid);
  }
}

/// The control thread: it owns the connections and the jobs, and never blocks.
class Server {
 public:
  Server(const Config& config, Mode mode, Listener& listener)
      : config_(config),
        mode_(mode),
        listener_(listener),
        resources_(config),
        host_{.io = io_,
              .resources = resources_,
              .instance = listener.identity(),
              .status = [this](const Peer& peer) { return status(peer); },
              .stop = [this] { stop("asked to stop", true); }},
        acceptor_(io_, listener.fd()) {}
  ~Server() { acceptor_.release(); }

  void run() {
    signals_.async_wait([this](boost::system::error_code, int number) { stop(::strsignal(number), false); });
    const auto rethrow = [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    };
    asio::co_spawn(io_, accept(), rethrow);
    asio::co_spawn(io_, feed_watchdog(), rethrow);
    asio::co_spawn(io_, read_meters(), rethrow);
    asio::co_spawn(io_, reload_on_request(), rethrow);
    on_connections_changed();
    spdlog::info("ringfeed {} is listening on {} with {} workers", RINGFEED_VERSION, listener_.path(),
                 resources_.pool.workers());
    ::sd_notify(0, "READY=1");
    io_.run();
  }

 private:
  awaitable<void> accept() {
    acceptor_.non_blocking(true);
    for (asio::steady_timer pause(io_); !stopping_;) {
      const int socket = ::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
      if (socket < 0 && errno == EAGAIN) {
        boost::system::error_code stopped;
        co_await acceptor_.async_wait(asio::posix::stream_descriptor::wait_read,
                                      asio::redirect_error(asio::use_awaitable, stopped));
      } else if (!admit(socket)) {
        pause.expires_after(100ms);
        co_await pause.async_wait(asio::use_awaitable);
      }
      co_await asio::post(io_, asio::use_awaitable);  // A stream of connections must not starve the rest.
    }
  }

  bool admit(int accepted) try {
    wire::Fd socket(accepted, "accept a connection");
    const auto peer = Peer::of(accepted, config_.access.groups);
    if (const auto objection = clients_.objection_to(peer)) {
      refuse(socket, peer, *objection);
      return true;
    }
    if (mode_ == Mode::on_demand && peer.pid != 0) share_cpus_of(peer.pid);
    const auto id = ++last_id_;
    clients_.add(id, peer, Connection::open(host_, std::move(socket), peer, [this, id] {
                   clients_.remove(id);
                   on_connections_changed();
                 }));
    on_connections_changed();
    return true;
  } catch (const std::exception& error) {
    spdlog::warn("{}", error.what());
    return false;
  }

  /// The daemon has the CPU mask of the rank that started it, which may be a small part of the job's.
  void share_cpus_of(pid_t client) {
    auto own = cpus_of(0);
    auto both = cpus_of(client);
    CPU_OR(&both, &both, &own);
    if (CPU_EQUAL(&both, &own) || ::sched_setaffinity(0, sizeof both, &both) != 0) return;
    resources_.pool.widen(usable_cpus(cpus_of(0)), both);
  }

  awaitable<void> feed_watchdog() {
    std::uint64_t microseconds = 0;
    if (::sd_watchdog_enabled(1, &microseconds) <= 0) co_return;
    for (asio::steady_timer timer(io_);;) {
      ::sd_notify(0, "WATCHDOG=1");
      timer.expires_after(std::chrono::microseconds(microseconds / 3));
      co_await timer.async_wait(asio::use_awaitable);
    }
  }

  awaitable<void> read_meters() {
    for (asio::steady_timer timer(io_);; clients_.read_meters()) {
      timer.expires_after(1s);
      co_await timer.async_wait(asio::use_awaitable);
    }
  }

  awaitable<void> reload_on_request() {
    while (true) {
      co_await hangup_.async_wait(asio::use_awaitable);
      if (!reloader_) reloader_.emplace(1);
      asio::post(*reloader_, [this] { resources_.catalog.reload(config_.file); });
    }
  }

  void on_connections_changed() {
    if (stopping_) {
      if (clients_.empty()) io_.stop();
    } else if (mode_ == Mode::on_demand) {
      idle_timer_.expires_after(idle_limit(resources_.cache.bytes()));
      idle_timer_.async_wait([this](boost::system::error_code cancelled) {
        if (!cancelled && clients_.empty()) stop("idle", false);
      });
    }
  }

  void stop(const char* reason, bool for_good) {
    if (std::exchange(stopping_, true)) return;
    spdlog::info("shutting down: {}", reason);
    ::sd_notify(0, "STOPPING=1");
    acceptor_.release();
    listener_.close();
    clients_.close_all({for_good});
    std::signal(SIGALRM, [](int) { std::_Exit(0); });
    ::alarm(shutdown_limit.count());
    on_connections_changed();
  }

  wire::DaemonStatus status(const Peer& peer) const {
    wire::DaemonStatus status{.pid = ::getpid(),
                              .version = RINGFEED_VERSION,
                              .socket = listener_.path(),
                              .workers = resources_.pool.workers(),
                              .ring_bytes = static_cast<std::int64_t>(resources_.rings.bytes()),
                              .ring_budget = static_cast<std::int64_t>(resources_.rings.budget()),
                              .cache_bytes = static_cast<std::int64_t>(resources_.cache.bytes()),
                              .cache_budget = static_cast<std::int64_t>(resources_.cache.budget())};
    const auto named = resources_.catalog.latest();
    for (const auto& name : std::views::keys(named->datasets)) status.datasets.push_back({name});
    status.loaders = clients_.loaders_seen_by(peer);
    return status;
  }

  const Config& config_;
  const Mode mode_;
  Listener& listener_;
  Resources resources_;
  asio::io_context io_{1};
  Host host_;
  asio::posix::stream_descriptor acceptor_;
  asio::signal_set signals_{io_, SIGTERM, SIGINT};
  asio::signal_set hangup_{io_, SIGHUP};
  std::optional<asio::thread_pool> reloader_;
  asio::steady_timer idle_timer_{io_};
  Roster clients_{config_.limits.connections};
  std::int64_t last_id_ = 0;
  bool stopping_ = false;
};

void raise_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

/// Holds back the signals that the server handles, or lets them through.
void mask_signals(int how) {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, number);
  ::pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void serve(const Config& config, Mode mode) {
  start_log(config.log_level);
  raise_limit(RLIMIT_NOFILE);
  raise_limit(RLIMIT_MEMLOCK);
  std::signal(SIGPIPE, SIG_IGN);
  // Under a preloaded allocator, the first of these calls sets glibc's up, which two threads must not do at once.
  ::malloc_trim(0);
  // While the socket file exists, a signal must find a handler that removes it.
  mask_signals(SIG_BLOCK);
  Listener listener(config.socket, !config.access.groups.empty());
  if (mode == Mode::on_demand && ::daemon(0, 0) != 0) wire::fail("move to the background");
  Server server(config, mode, listener);
  mask_signals(SIG_UNBLOCK);
  server.run();
  mask_signals(SIG_BLOCK);
}

}  // namespace ringfeed::server
