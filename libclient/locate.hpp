#pragma once

#include <optional>
#include <string>

#include "ringfeed/error.hpp"
#include "ringfeed/options.hpp"
#include "wire/fd.hpp"

namespace ringfeed::client {

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> variable(const char* name);

/// Where this user's service listens unless it is told otherwise.
std::string default_service_socket();

enum class IfNone { start_private, fail };

/// No daemon is there now, but one may be in a moment.
class Absent : public DaemonError {
 public:
  using DaemonError::DaemonError;
};

struct Address {
  std::string path;
  bool is_private = false;
};

struct Endpoint {
  wire::Fd socket;
  Address address;
};

/// Connects to the socket that the options or RINGFEED_SOCKET name. Without one, connects to the user's running
/// service, or else to the private daemon. Throws Absent, or another DaemonError.
Endpoint locate(const ClientOptions& options, IfNone if_none);
/// Connects to the daemon that has taken the place of an earlier one, and starts it if that was private. Throws Absent.
Endpoint locate_again(const ClientOptions& options, const Address& earlier);

}  // namespace ringfeed::client
