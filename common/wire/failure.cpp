#include "wire/failure.hpp"

#include <new>

#include "ringfeed/error.hpp"

namespace ringfeed::wire {

Failure current_failure() {
  try {
    throw;
  } catch (const UnsupportedError& error) {
    return {FailureKind::unsupported, error.what()};
  } catch (const ArgumentError& error) {
    return {FailureKind::argument, error.what()};
  } catch (const DataError& error) {
    return {FailureKind::data, error.what()};
  } catch (const RankError& error) {
    return {FailureKind::rank, error.what()};
  } catch (const std::bad_alloc&) {
    return {FailureKind::daemon, "the daemon is out of memory"};
  } catch (const std::exception& error) {
    return {FailureKind::daemon, error.what()};
  }
}

void raise(const Failure& failure) {
  switch (failure.kind) {
    case FailureKind::unsupported:
      throw UnsupportedError(failure.message);
    case FailureKind::argument:
      throw ArgumentError(failure.message);
    case FailureKind::data:
      throw DataError(failure.message);
    case FailureKind::rank:
      throw RankError(failure.message);
    case FailureKind::daemon:
      break;
  }
  throw DaemonError(failure.message);
}

}  // namespace ringfeed::wire
