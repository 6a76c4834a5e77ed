#include "cli/commands.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "client/link.hpp"
#include "server/server.hpp"

namespace ringfeed::cli {
namespace {

std::shared_ptr<client::Link> connect(const std::string& socket) {
  return client::Link::open({.socket = socket}, client::IfNone::fail, Seconds(10));
}

std::string mebibytes(std::int64_t bytes) { return fmt::format("{:.0f} MiB", static_cast<double>(bytes) / (1 << 20)); }

std::string share_of_hits(const wire::LoaderStatus& loader) {
  const auto images = loader.cache_hits + loader.cache_misses;
  return images == 0 ? "-" : fmt::format("{}%", 100 * loader.cache_hits / images);
}

/// Other users choose these names, and must not be able to steer a terminal with them.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return text.empty() ? "-" : text;
}

}  // namespace

void serve(const ServeArguments& arguments) {
  auto config = arguments.config.empty() ? server::Config() : server::load_config(arguments.config);
  if (const auto named = arguments.socket.empty() ? client::variable("RINGFEED_SOCKET") : arguments.socket) {
    config.socket = std::filesystem::absolute(*named);
  }
  if (config.socket.empty()) config.socket = client::default_service_socket();
  if (arguments.workers) config.workers = arguments.workers;
  if (arguments.cache) config.cache = server::parse_bytes(*arguments.cache);
  // A trainer that is itself a service must not be spoken for.
  if (arguments.is_private) ::unsetenv("NOTIFY_SOCKET");
  server::serve(config, arguments.is_private ? server::Mode::on_demand : server::Mode::service);
}

void status(const std::string& socket, bool as_json) {
  const auto status = connect(socket)->call<wire::DaemonStatus>(wire::Status());
  if (as_json) return fmt::print("{}\n", wire::to_json(status));

  fmt::print("ringfeed {}, process {}, on {}\n", status.version, status.pid, printable(status.socket));
  fmt::print("{} workers, rings {} of {}, cache {} of {}\n", status.workers, mebibytes(status.ring_bytes),
             mebibytes(status.ring_budget), mebibytes(status.cache_bytes), mebibytes(status.cache_budget));
  if (status.loaders.empty()) return fmt::print("no loaders\n");
  static constexpr auto row = "{:>8} {:<20} {:<10} {:>7} {:>6} {:>9} {:>6} {:>18}  {}\n";
  fmt::print("\n");
  fmt::print(row, "PID", "JOB", "NAME", "RANK", "EPOCH", "BATCHES", "CACHED", "RING", "DATASET");
  for (const auto& loader : status.loaders) {
    fmt::print(row, loader.pid, printable(loader.job), printable(loader.name),
               fmt::format("{}/{}", loader.rank, loader.world_size), loader.epoch, loader.batches,
               share_of_hits(loader),
               loader.ring_id == 0 ? "-" : mebibytes(loader.ring_bytes) + (loader.ring_locked ? " locked" : ""),
               fmt::format("{} ({} samples)", printable(loader.dataset), loader.dataset_size));
  }
}

void stop(const std::string& socket) {
  const auto link = connect(socket);
  const auto pid = link->call<wire::DaemonStatus>(wire::Status()).pid;
  pollfd process{.fd = static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)), .events = POLLIN, .revents = 0};
  try {
    link->call(wire::Stop());
  } catch (const DaemonError&) {
    if (!link->was_told_of_closing()) throw;
  }
  if (process.fd >= 0) ::poll(&process, 1, 10'000);
}

}  // namespace ringfeed::cli
