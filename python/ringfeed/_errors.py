"""The errors that ringfeed raises. They mirror the C++ classes of the same names."""


class Error(RuntimeError):
    """What every failure that ringfeed reports derives from."""


class ArgumentError(Error, ValueError):
    """An argument is wrong. The call changed nothing."""


class UnsupportedError(ArgumentError):
    """The request is valid for torch, but the daemon cannot run it."""


class DataError(Error):
    """A dataset or one of its samples cannot be read."""


class RankError(Error):
    """The ranks of a job disagree, or one of them is missing."""


class DaemonError(Error):
    """The daemon is out of reach, has stopped, or refuses the request."""


# Tracebacks then show the names that users catch.
for _error in (Error, ArgumentError, UnsupportedError, DataError, RankError, DaemonError):
    _error.__module__ = "ringfeed"
