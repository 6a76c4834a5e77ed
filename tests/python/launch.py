"""torchrun on loopback, as one node or as two."""

import contextlib
import json
import os
import re
from pathlib import Path

from processes import read_line, trainer

HERE = Path(__file__).parent
PATH = os.pathsep.join([str(HERE), str(HERE.parents[1] / "examples")])
# The line that the examples' trainers print after an epoch.
REPORT = re.compile(r"epoch \d+ \| drew \w+ +(\d+)%.* \| accuracy +(\d+)%, on \w+ +(\d+)% \| waited [\d.]+ s")

FIRST = """
    import json, sys, local_torchrun
    local_torchrun.torchrun(*sys.argv[1:], on_listening=lambda common: print(json.dumps(common), flush=True))
"""
SECOND = "from torch.distributed.run import main; main()"


def torchrun(sockets, *command):
    """Runs one node of two ranks for each daemon's socket, and returns the nodes' exit codes and error output."""
    with contextlib.ExitStack() as stack:
        nodes, common = [], []
        for number, socket in enumerate(sockets):
            arguments = [*common, f"--nnodes={len(sockets)}", f"--node-rank={number}", *command]
            variables = {"RINGFEED_SOCKET": socket, "PYTHONPATH": PATH, "GLOO_SOCKET_IFNAME": "lo"}
            nodes.append(stack.enter_context(trainer(SECOND if nodes else FIRST, *arguments, **variables)))
            stack.callback(nodes[-1].wait, 60)
            stack.callback(nodes[-1].terminate)  # So that torchrun ends its ranks.
            common = common or json.loads(read_line(nodes[0]))
        errors = [node.communicate(timeout=150)[1] for node in nodes]
        return [node.returncode for node in nodes], "".join(errors)
