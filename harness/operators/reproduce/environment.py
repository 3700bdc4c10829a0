# The process is set up as the run's workers were, before PyTorch is imported.

import importlib
import os
import sys
from typing import Any


def start_with(variable: str, wanted: list[str]) -> None:
    """The dynamic loader reads its variables only when a program starts."""
    present = os.environ.get(variable, "").split(":")
    if missing := [entry for entry in wanted if entry and entry not in present]:
        os.environ[variable] = ":".join(filter(None, missing + present))
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def prepare(settings: dict[str, Any]) -> None:
    for key, value in settings["environment"].items():
        if key in ("LD_LIBRARY_PATH", "LD_PRELOAD"):
            start_with(key, value.split(":"))
        else:
            os.environ.setdefault(key, value)
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    sys.path[:] = settings["path_before"] + sys.path + settings["path_after"]
    for name in settings["import_first"]:
        importlib.import_module(name)
