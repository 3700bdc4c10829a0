"""The command that pip installs, also run by `python -m openreg_conform`. It becomes the program."""

import importlib.util
import os
import shutil
import signal
import sys
from pathlib import Path

from openreg_conform.program import program

IN_WHEEL = Path(__file__).absolute().parents[1] / "_openreg_conform/bin/openreg-conform"
HARNESS_ERROR = 4


def libtorch_folder() -> str:
    """The real one: conda's torch/lib holds links, and libtorch finds its dependencies from its own place."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return ""
    return str((Path(torch.origin).parent / "lib/libtorch_cpu.so").resolve().parent)


def own_command() -> str:
    """How a rerun command names this script."""
    script = Path(sys.argv[0]).absolute()
    if script.name != IN_WHEEL.name:
        return program()
    return script.name if shutil.which(script.name) == str(script) else str(script)


def main() -> None:
    is_wheel = IN_WHEEL.parents[1].is_dir()
    binary = IN_WHEEL if is_wheel else Path(program())
    if is_wheel:
        os.environ.update(OPENREG_CONFORM_PYTHON=sys.executable, OPENREG_CONFORM_LIBTORCH=libtorch_folder())
        os.environ.setdefault("OPENREG_CONFORM_COMMAND", own_command())
    # Python ignores these, and that would outlast the exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(binary, [str(binary), *sys.argv[1:]])
    except OSError as error:
        print(
            f"error: cannot start {binary}: {error.strerror}; install openreg-conform again", file=sys.stderr
        )
        sys.exit(HARNESS_ERROR)


if __name__ == "__main__":
    main()
