#include "wire/fd.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "ringfeed/error.hpp"

namespace ringfeed::wire {

Fd::Fd(int result, std::string_view action) {
  if (result < 0) fail(action);
  struct Owner {
    int fd;
    explicit Owner(int fd) : fd(fd) {}
    ~Owner() { ::close(fd); }
  };
  const auto owner = std::make_shared<Owner>(result);
  fd_ = {owner, &owner->fd};
}

void fail(std::string_view action) {
  throw Error(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

}  // namespace ringfeed::wire
