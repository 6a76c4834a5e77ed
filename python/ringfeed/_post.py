"""The notes between a trainer and its worker processes. They only say where in a ring to look."""

import array
import enum
import socket
import struct
from typing import NamedTuple

from ringfeed import _core
from ringfeed._parcels import Parcel, Space, Span

_FORMAT = struct.Struct("6q")
_ROOM_FOR_A_DESCRIPTOR = socket.CMSG_SPACE(4)


class Kind(enum.IntEnum):
    JOB = 0  # To a worker. It lies in the ring that was sent with the latest job that had one.
    DROPPED = 1  # Never sent. Marks an order whose worker was dismissed.
    ANSWER = 2  # To a worker that has asked: the substitute in a ring of its own, or no ring to drop the job.
    ASK = 3  # To the trainer. The span is a bad sample's place in the batch, and the number of the attempt.
    DONE = 4  # To the trainer. The result lies behind the job, or else in a ring of its own.


class Note(NamedTuple):
    kind: int
    slot: int
    span: Span
    ring: _core.LocalRing | None


def send(
    line: socket.socket, kind: Kind, slot: int = 0, span: Span = (0, 0), ring: _core.LocalRing | None = None
) -> bool:
    """False if the peer has hung up or died."""
    try:
        if ring is None:
            line.send(_FORMAT.pack(kind, slot, *span, 0, 0), socket.MSG_NOSIGNAL)
        else:
            passed = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [ring.descriptor]))]
            line.sendmsg([_FORMAT.pack(kind, slot, *span, ring.slots, ring.slot_bytes)], passed, socket.MSG_NOSIGNAL)
    except ConnectionError:
        return False
    return True


def send_apart(line: socket.socket, kind: Kind, parcel: Parcel) -> bool:
    ring = _core.LocalRing(1, parcel.size)
    span = parcel.write(Space(ring.memory(0)))
    assert span is not None
    return send(line, kind, 0, span, ring)


def receive(line: socket.socket) -> Note | None:
    """None once the peer has hung up or died."""
    try:
        data, passed, _, _ = line.recvmsg(_FORMAT.size, _ROOM_FOR_A_DESCRIPTOR, socket.MSG_CMSG_CLOEXEC)
    except ConnectionResetError:
        return receive(line)  # It left notes unread. That is reported once, ahead of the notes that it had sent.
    if not data:
        return None
    kind, slot, offset, size, slots, slot_bytes = _FORMAT.unpack(data)
    descriptor = array.array("i", passed[0][2])[0] if passed else -1
    return Note(kind, slot, (offset, size), _core.LocalRing.adopt(descriptor, slots, slot_bytes) if slots else None)
