"""Makes a run's first warm parent leave its work to the one that server.py has ready."""

import json
import os
import signal
import sys
from pathlib import Path

handover = Path(os.environ.get("OPENREG_TEST_HANDOVER", ""))
if sys.argv[1:2] == ["parent"] and handover.is_fifo():
    handover.write_text(json.dumps({"argv": sys.argv, "environment": dict(os.environ)}))
    # The supervisor watches this process, and ends it.
    signal.pause()
