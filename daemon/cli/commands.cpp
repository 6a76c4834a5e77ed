// The commands that begin and end a daemon.

#include "cli/commands.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/connect.hpp"
#include "server/server.hpp"

namespace ringfeed::cli {

void serve(const std::string& socket, const ServeArguments& arguments) {
  auto config = arguments.config.empty() ? server::Config() : server::load_config(arguments.config);
  if (const auto named = socket.empty() ? client::variable("RINGFEED_SOCKET") : socket) {
    config.socket = std::filesystem::absolute(*named);
  }
  if (config.socket.empty()) config.socket = client::default_service_socket();
  if (arguments.workers) config.workers = arguments.workers;
  if (arguments.cache) config.cache = server::parse_bytes(*arguments.cache);
  // A trainer that is itself a service must not be spoken for.
  if (arguments.is_private) ::unsetenv("NOTIFY_SOCKET");
  server::serve(config, arguments.is_private ? server::Mode::on_demand : server::Mode::service);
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
