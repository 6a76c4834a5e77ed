#pragma once

#include <memory>
#include <string>

#include "client/link.hpp"

namespace ringfeed::cli {

/// Reaches a daemon that is running, and starts none.
inline std::shared_ptr<client::Link> connect(const std::string& socket) {
  return client::Link::open({.socket = socket}, client::IfNone::fail, Seconds(10));
}

}  // namespace ringfeed::cli
