#include "server/connection.hpp"

#include <malloc.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/seat.hpp"
#include "server/tenant.hpp"
#include "spec/overloaded.hpp"
#include "wire/frames.hpp"

namespace ringfeed::server {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::awaitable;
using Descriptor = asio::posix::stream_descriptor;
using Errand = std::function<wire::Reply()>;

constexpr int max_patience_ms = 100;

wire::Reply attempt(const Errand& errand) {
  try {
    return errand();
  } catch (const std::exception&) {
    return wire::current_failure();
  }
}

class Session : public Connection, public std::enable_shared_from_this<Session> {
 public:
  Session(Host& host, wire::Fd socket, Peer peer)
      : host_(host),
        peer_(peer),
        fd_(std::move(socket)),
        socket_(host.io, fd_.get()),
        process_(host.io),
        alarm_(host.io),
        tenant_(host.resources, peer),
        seat_(host.groups, peer.uid, [this] { alarm_.cancel(); }) {}
  ~Session() override { socket_.release(); }

  awaitable<void> run() {
    watch_process();
    try {
      while (true) {
        const auto frame = co_await receive();
        request_ = frame.request;
        const auto request = wire::unpack<wire::Request>(frame.packet);
        const auto reply = co_await answer(request);
        co_await send(reply);
      }
    } catch (const wire::Hangup&) {
      spdlog::debug("process {} has hung up", peer_.pid);
    } catch (const std::exception& error) {
      spdlog::warn("closing the connection of process {}: {}", peer_.pid, error.what());
      say_last(wire::current_failure());
    }
    co_await release();
  }

  std::optional<wire::LoaderStatus> status() const override {
    auto status = tenant_.status();
    if (status) seat_.describe(*status);
    return status;
  }

  void close(wire::Closing closing) override {
    say_last(closing);
    tenant_.close_ring();
  }

 private:
  /// A forked child may keep the socket open after the trainer has died, so the process is watched as well.
  void watch_process() {
    const auto pidfd = static_cast<int>(::syscall(SYS_pidfd_open, peer_.pid, 0));
    if (pidfd < 0) return;
    process_.assign(pidfd);
    await_exit();
  }

  void await_exit() {
    process_.async_wait(Descriptor::wait_read, [self = shared_from_this()](boost::system::error_code cancelled) {
      if (cancelled || !self->process_.is_open()) return;
      // Asio may pass on an event of a descriptor that has just been closed.
      pollfd process{.fd = self->process_.native_handle(), .events = POLLIN, .revents = 0};
      if (::poll(&process, 1, 0) <= 0) return self->await_exit();
      self->hang_up();
      self->alarm_.cancel();  // Its rank may be taken again at once.
    });
  }

  void hang_up() const { ::shutdown(fd_.get(), SHUT_RDWR); }

  void say_last(const wire::Reply& reply) const {
    try {
      if (!sending_) wire::FrameWriter({request_, wire::pack(reply)}).write_some(fd_.get());
    } catch (const Error& error) {
      spdlog::debug("process {} missed a last message: {}", peer_.pid, error.what());
    }
    hang_up();
  }

  awaitable<wire::Frame> receive() {
    while (true) {
      // Before each read, so that a client which never pauses cannot keep the control thread to itself.
      co_await asio::post(host_.io, asio::use_awaitable);
      if (auto frame = reader_.read_some(fd_.get())) co_return std::move(*frame);
      co_await socket_.async_wait(Descriptor::wait_read, asio::use_awaitable);
    }
  }

  awaitable<void> send(const wire::Reply& reply) {
    wire::FrameWriter writer({request_, wire::pack(reply)});
    sending_ = true;
    while (!writer.write_some(fd_.get())) co_await socket_.async_wait(Descriptor::wait_write, asio::use_awaitable);
    sending_ = false;
  }

  /// Waits until `limit` has passed or the alarm is cancelled.
  awaitable<void> doze(std::chrono::milliseconds limit) {
    boost::system::error_code woken;
    alarm_.expires_after(limit);
    co_await alarm_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  }

  /// Runs what may block on this client's own thread, and meanwhile shows the client that the daemon lives.
  /// It returns only when the errand is done, even if the client has gone.
  awaitable<wire::Reply> run_errand(Errand errand) {
    std::optional<wire::Reply> reply;
    if (!thread_) thread_.emplace(1);
    asio::post(*thread_, [&] {
      asio::post(host_.io, [&, result = attempt(errand)]() mutable {
        reply = std::move(result);
        alarm_.cancel();
      });
    });
    const wire::Reply working = wire::Working();
    for (co_await doze(1s); !reply;) {
      try {
        co_await send(working);
      } catch (const Error&) {
        seat_.leave();
      }
      if (!reply) co_await doze(1s);
    }
    co_return std::move(*reply);
  }

  awaitable<wire::Reply> reply_now(Errand errand) { co_return attempt(errand); }

  awaitable<wire::Reply> answer(const wire::Request& request) {
    return std::visit(
        spec::Overloaded{
            [this](const wire::Hello&) { return reply_now([this] { return wire::Welcome{host_.instance}; }); },
            [this](const wire::Status&) { return reply_now([this] { return host_.status(peer_); }); },
            [this](const wire::Stop&) { return reply_now([this] { return stop(); }); },
            [this](const wire::Join& join) { return reply_now([&] { return seat_.join(join); }); },
            [this](const wire::Leave& leave) { return reply_now([&] { return seat_.leave(leave.reason); }); },
            [this](const wire::Offer& offer) { return attend(offer); },
            [this](const wire::Await& await) {
              return look_patiently([&] { return seat_.outcome(await.meeting); }, await.patience_ms);
            },
            [this](const wire::Linger& linger) { return look_patiently([&] { return seat_.linger(linger); }); },
            [this](const auto& other) { return run_errand([&] { return tenant_.answer(other); }); }},
        request);
  }

  wire::Done stop() const {
    if (peer_.access != Access::owner) throw DaemonError("only the daemon's own user, or root, may stop it");
    host_.stop();
    return {};
  }

  /// The last rank to come runs the merge for all.
  awaitable<wire::Reply> attend(const wire::Offer& offer) {
    std::optional<Seat::Quorum> quorum;
    auto reply = attempt([&] {
      quorum = seat_.offer(offer);
      return wire::Done();
    });
    if (quorum) {
      const Errand merge = [&] { return tenant_.conclude(quorum->offers, quorum->own_rank); };
      auto outcome = co_await run_errand(merge);
      quorum->group->conclude(std::move(outcome));
    }
    co_return reply;
  }

  awaitable<wire::Reply> look_patiently(Errand look, int patience_ms = max_patience_ms) {
    if (auto reply = attempt(look); !std::holds_alternative<wire::Waiting>(reply)) co_return reply;
    co_await doze(std::chrono::milliseconds(std::clamp(patience_ms, 0, max_patience_ms)));
    co_return attempt(look);
  }

  /// The one place where all that a client held is given back.
  awaitable<void> release() {
    hang_up();
    process_.close();
    seat_.leave();
    if (!thread_) co_return;
    const Errand release_tenant = [this] {
      tenant_.release();
      ::malloc_trim(0);  // What its threads have freed lies in arenas that the others do not use.
      return wire::Done();
    };
    co_await run_errand(release_tenant);
    thread_.reset();
  }

  Host& host_;
  const Peer peer_;
  const wire::Fd fd_;
  Descriptor socket_;
  Descriptor process_;
  asio::steady_timer alarm_;
  wire::FrameReader reader_{wire::max_request_bytes};
  std::uint32_t request_ = 0;
  bool sending_ = false;
  Tenant tenant_;
  Seat seat_;
  std::optional<asio::thread_pool> thread_;
};

}  // namespace

std::shared_ptr<Connection> Connection::open(Host& host, wire::Fd socket, Peer peer, std::function<void()> on_end) {
  auto session = std::make_shared<Session>(host, std::move(socket), peer);
  asio::co_spawn(host.io, session->run(),
                 [session, on_end = std::move(on_end)](const std::exception_ptr&) { on_end(); });
  return session;
}

}  // namespace ringfeed::server
