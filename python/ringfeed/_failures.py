"""Brings an exception from the user's code to the training loop, with its type, its traceback and its sample."""

import pickle
import traceback
from dataclasses import dataclass

from ringfeed._errors import DataError


class _Verbatim(str):
    """A KeyError shows the repr of its argument, which would put a whole traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


def annotate(error: Exception, text: str) -> Exception:
    """Adds `text` to the message, or as a note where the type makes its own message."""
    if isinstance(error, StopIteration):
        failure = DataError(f"StopIteration, which would pass for the end of the epoch.\n{text}")
        failure.__cause__ = error
        return failure
    arguments = error.args
    if len(arguments) <= 1 and all(isinstance(argument, str) for argument in arguments):
        object.__setattr__(error, "args", (_Verbatim("\n".join([*arguments, text])),))  # It may be frozen.
    if text not in str(error):
        object.__setattr__(error, "args", arguments)
        vars(error).setdefault("__notes__", []).append(text)
    return error


def _survives(item: object) -> bool:
    try:
        copy = pickle.loads(pickle.dumps(item))
    except Exception:
        return False
    return not isinstance(item, Exception) or str(copy) == str(item)


@dataclass(frozen=True)
class Failure:
    """An exception on its way out of a worker. Not all can be pickled, and none with its traceback."""

    error: Exception | None
    kind: type[Exception]
    attributes: dict[str, object]
    message: str
    trace: str

    @staticmethod
    def of(error: Exception, worker: int) -> "Failure":
        kind = next(base for base in type(error).__mro__ if issubclass(base, Exception) and _survives(base))
        trace = f"In worker process {worker}:\n{''.join(traceback.format_exception(error)).rstrip()}"
        if _survives(error):
            return Failure(error, kind, {}, "", trace)
        attributes = {name: value for name, value in vars(error).items() if _survives(value)}
        return Failure(None, kind, attributes, str(error), trace)

    def rebuild(self) -> Exception:
        if self.error is not None:
            return annotate(self.error, self.trace)
        try:
            error = self.kind.__new__(self.kind)
            object.__setattr__(error, "args", (self.message,))
            vars(error).update(self.attributes)
            return annotate(error, self.trace)
        except Exception:
            return DataError(f"{self.kind.__name__}: {self.message}\n{self.trace}")
