#include "client/locate.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "client/spawn.hpp"
#include "wire/frames.hpp"

namespace ringfeed::client {
namespace {

/// Leaves room for the longest socket name within the 107 bytes that Linux allows.
constexpr std::size_t max_directory_bytes = 64;

/// Nobody else may be able to put a socket there.
bool is_ours_alone(const std::string& directory) {
  struct stat status{};
  return directory.starts_with('/') && directory.size() <= max_directory_bytes &&
         ::lstat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & 0022) == 0 && ::access(directory.c_str(), W_OK) == 0;
}

/// TMPDIR comes last: under Slurm it is often long, shared between nodes, or different for each task.
std::string runtime_directory() {
  if (const auto directory = variable("XDG_RUNTIME_DIR"); directory && is_ours_alone(*directory)) return *directory;
  for (const auto& base : std::array<std::string, 3>{"/tmp", "/dev/shm", variable("TMPDIR").value_or("/var/tmp")}) {
    auto directory = fmt::format("{}/ringfeed-{}", base, ::geteuid());
    ::mkdir(directory.c_str(), 0700);
    if (is_ours_alone(directory)) return directory;
  }
  throw DaemonError("found no folder for the daemon's socket. Set XDG_RUNTIME_DIR to a short path of your own.");
}

/// Slurm ends a job's processes with the job, so two jobs must not share a daemon.
std::string private_socket() {
  auto job = variable("SLURM_JOB_ID").value_or("").substr(0, 12);
  std::erase_if(job, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return fmt::format("{}/ringfeed-private-v{}{}{}.sock", runtime_directory(), wire::protocol_version,
                     job.empty() ? "" : "-", job);
}

/// Those of the user unit and of ringfeed@USER.
std::vector<std::string> service_sockets() {
  std::vector paths{default_service_socket()};
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 4096> buffer{};
  ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &user);
  if (user != nullptr) paths.push_back(fmt::format("/run/ringfeed/users/{:.64}.sock", user->pw_name));
  return paths;
}

/// Returns 0, or the errno.
int connect(Endpoint& endpoint, std::string path) {
  endpoint.socket = wire::open_socket();
  endpoint.address.path = std::move(path);
  return wire::connect_socket(endpoint.socket, endpoint.address.path);
}

Endpoint reach_private(const ClientOptions& options, const std::string& path, IfNone if_none) {
  Endpoint endpoint{.address = {.is_private = true}};
  if (connect(endpoint, path) == 0) return endpoint;
  if (if_none == IfNone::fail) throw DaemonError("no daemon is running for this user.");

  // Of ranks that start one at the same moment, all but one fail, and then find that one listening.
  const auto complaint = run_until_detached({options.program, "serve", "--private", "--socket", path});
  if (connect(endpoint, path) == 0) return endpoint;
  throw Absent(fmt::format("the private daemon ({}) did not start: {}", options.program, complaint));
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == 0) return {};
  return value;
}

std::string default_service_socket() { return runtime_directory() + "/ringfeed.sock"; }

Endpoint locate(const ClientOptions& options, IfNone if_none) {
  Endpoint endpoint;
  if (const auto named = options.socket.empty() ? variable("RINGFEED_SOCKET") : options.socket) {
    const int error = connect(endpoint, *named);
    if (error == 0) return endpoint;
    throw Absent(fmt::format("no daemon answers at {0}: {1}. Start one with `ringfeed serve --socket {0}`{2}.", *named,
                             std::generic_category().message(error),
                             options.socket.empty() ? ", or unset RINGFEED_SOCKET" : ""));
  }
  for (const auto& path : service_sockets()) {
    if (connect(endpoint, path) == 0) return endpoint;
  }
  return reach_private(options, private_socket(), if_none);
}

Endpoint locate_again(const ClientOptions& options, const Address& earlier) {
  if (earlier.is_private) {
    // A logout takes XDG_RUNTIME_DIR away.
    const bool stands = is_ours_alone(std::filesystem::path(earlier.path).parent_path());
    return reach_private(options, stands ? earlier.path : private_socket(), IfNone::start_private);
  }
  Endpoint endpoint;
  if (const int error = connect(endpoint, earlier.path)) throw Absent(std::generic_category().message(error));
  return endpoint;
}

}  // namespace ringfeed::client
