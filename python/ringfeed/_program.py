"""Where the daemon that was installed with this package lies."""

import os

from ringfeed import _core

PROGRAM = os.fsencode(os.path.join(os.path.dirname(_core.__file__), "ringfeed"))
