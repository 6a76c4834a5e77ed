#pragma once

#include <optional>
#include <string>

#include "ringfeed/options.hpp"
#include "wire/fd.hpp"

namespace ringfeed::client {

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> variable(const char* name);

/// Where this user's service listens unless it is told otherwise.
std::string default_service_socket();

enum class IfNone { start_private, fail };

struct Endpoint {
  wire::Fd socket;
  std::string path;
  bool is_private = false;
};

/// Connects to the socket that the options or RINGFEED_SOCKET name. Without one, connects to the user's running
/// service, or else to the private daemon. Throws DaemonError.
Endpoint locate(const ClientOptions& options, IfNone if_none);

}  // namespace ringfeed::client
