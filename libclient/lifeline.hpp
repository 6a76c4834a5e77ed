#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "client/link.hpp"

namespace ringfeed::client {

/// A link that outlives daemons. Whoever finds the daemon gone connects to the next one: the caller, or else a thread
/// of the lifeline's own, so that a rank which is busy elsewhere does not keep the others from recovering. That thread
/// calls none of the options' functions. For one calling thread at a time.
class Lifeline {
 public:
  /// `on_return` is given each later link before anyone else, on either thread and under `hold`. It must not wait.
  Lifeline(ClientOptions options, std::optional<Seconds> timeout, std::function<void(Link&)> on_return = {});
  ~Lifeline();

  /// Keeps the lifeline's thread away.
  [[nodiscard]] auto hold() { return std::unique_lock(mutex_); }

  /// Calls `work(link)` under `hold`, and again with a new link whenever it throws Lost.
  template <class Work>
  auto persist(Work work) {
    const auto held = hold();
    for (int deaths = 0;;) {
      const auto link = link_;
      try {
        return work(*link);
      } catch (const Lost& loss) {
        deaths += loss.at_work ? 1 : 0;
        recover(loss, deaths);
      }
    }
  }

  /// Goes up with each new link. It needs `hold`.
  std::uint64_t generation() const { return generation_; }

  /// As Link's.
  void tell(const wire::Request& request) noexcept;
  void close(const std::string& reason);

  /// Whether this process is a forked child of the one that connected. It may then only close and destroy this object.
  bool is_inherited() const;

 private:
  void connect();
  void recover(const Lost& loss, int deaths);
  void pause();
  std::shared_ptr<Link> dial(const ClientOptions& options) const;
  void adopt(std::shared_ptr<Link> link);
  void watch(const std::stop_token& stop);

  const ClientOptions options_;
  const Seconds patience_;
  const std::function<void(Link&)> on_return_;
  const pid_t process_;
  Address address_;

  std::recursive_mutex mutex_;
  std::shared_ptr<Link> link_;
  std::uint64_t generation_ = 0;
  Seconds waited_{};  // For the next daemon, by all calls together.

  std::unique_ptr<std::jthread> watcher_;
};

}  // namespace ringfeed::client
