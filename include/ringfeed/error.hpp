#pragma once

#include <stdexcept>
#include <string>

namespace ringfeed {

/// What every failure that ringfeed reports derives from. A `std::logic_error` is a bug in ringfeed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument or a setting is wrong. The call changed nothing.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The request is valid for torch, but the daemon cannot run it.
class UnsupportedError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// A dataset or one of its samples cannot be read.
class DataError : public Error {
 public:
  using Error::Error;
};

/// The ranks of a job disagree, or one of them is missing.
class RankError : public Error {
 public:
  using Error::Error;
};

/// The daemon is out of reach, has stopped, or refuses the request.
class DaemonError : public Error {
 public:
  using Error::Error;
};

}  // namespace ringfeed
