"""torchrun with two ranks, and with no port open to the network. It takes torchrun's arguments."""

import os
import socket
import sys
from collections.abc import Callable

from torch.distributed import TCPStore, run  # type: ignore[attr-defined]


def torchrun(*arguments: str, on_listening: Callable[[list[str]], None] = lambda common: None) -> None:
    """`on_listening` gets the arguments with which another torchrun can join as a second node."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    # torchrun's own store would listen on every interface. It shares this one instead, since both are multi-tenant.
    _store = TCPStore(host, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach())
    common = ["--nproc-per-node=2", f"--master-addr={host}", f"--master-port={port}"]
    on_listening(common)
    run.main([*common, *arguments])


if __name__ == "__main__":
    torchrun(*sys.argv[1:])
