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
        error.args = (_Verbatim("\n".join([*arguments, text])),)
    if text not in str(error):
        error.args = arguments
        error.add_note(text)
    return error


def _survives(item: object) -> bytes | None:
    try:
        pickle.loads(pickled := pickle.dumps(item))
    except Exception:
        return None
    return pickled


@dataclass(frozen=True)
class Failure:
    """An exception on its way out of a worker. Not all can be pickled, and none with its traceback."""

    pickled: bytes | None
    kind: type[Exception]
    message: str
    trace: str

    @staticmethod
    def of(error: Exception, worker: int) -> "Failure":
        kind = next(base for base in type(error).__mro__ if issubclass(base, Exception) and _survives(base))
        pickled = _survives(error)
        faithful = pickled is not None and str(pickle.loads(pickled)) == str(error)
        trace = f"In worker process {worker}:\n{''.join(traceback.format_exception(error)).rstrip()}"
        return Failure(pickled if faithful else None, kind, str(error), trace)

    def rebuild(self) -> Exception:
        if self.pickled is not None:
            error: Exception = pickle.loads(self.pickled)
        else:
            error = self.kind.__new__(self.kind)
            error.args = (self.message,)
            try:
                str(error)
            except Exception:  # Its __str__ needs what its __init__ would have set.
                error = DataError(self.message)
        return annotate(error, self.trace)
