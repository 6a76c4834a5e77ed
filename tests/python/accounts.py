"""Other users of this machine, for tests that run as root. Every Debian and Ubuntu has these accounts."""

import grp
import multiprocessing
import os
import pwd
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


class Account:
    def __init__(self, name, group=None, extra_groups=()):
        entry = pwd.getpwnam(name)
        self.name, self.uid = name, entry.pw_uid
        self.gid = grp.getgrnam(group).gr_gid if group else entry.pw_gid
        self.extra_groups = [grp.getgrnam(one).gr_gid for one in extra_groups]

    @property
    def credentials(self):
        """As keywords for subprocess."""
        return {"user": self.uid, "group": self.gid, "extra_groups": self.extra_groups, "cwd": "/"}

    def process(self):
        """One forked process of this user's, since the interpreter may lie where only root can run it."""
        return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), self._become)

    def _become(self):
        torch.set_num_threads(1)
        os.setgroups(self.extra_groups)
        os.setgid(self.gid)
        os.setuid(self.uid)
