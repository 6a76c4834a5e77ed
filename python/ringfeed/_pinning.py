"""When a ring may be lent out as pinned memory."""

import threading

import torch


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def is_capturing() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]


def may_fence() -> bool:
    """Asked by the C++ client. A fence breaks a graph capture on any thread, and CUDA cannot say whether there is one.

    So a background thread, which cannot know what the training loop is doing, sets none.
    """
    return is_main_thread() and not is_capturing()
