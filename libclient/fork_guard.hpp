#pragma once

#include "wire/fd.hpp"

namespace ringfeed::client {

/// Takes a socket away from every child that is forked while this object lives. A child that kept it open would
/// keep the loader's ring and its place in the job alive after the parent had closed them.
class ForkGuard {
 public:
  explicit ForkGuard(wire::Fd socket);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  int fd() const { return socket_.get(); }

 private:
  wire::Fd socket_;
};

}  // namespace ringfeed::client
