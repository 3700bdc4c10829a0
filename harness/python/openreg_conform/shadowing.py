"""Checks the operator calls of a block of code, or of a whole program, while it runs."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from openreg_conform.program import BAD_INPUT, HarnessError, UsageError, Word, Words, as_flags, program
from openreg_conform.recorder import require_fit_interpreter
from openreg_conform.report import Report, read_report


def _compiled_graphs() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"]) if dynamo else 0


class Shadowing:
    """Loads the backend, and checks calls until `stop`. The folder is that of an `openreg-conform shadow`."""

    def __init__(self, folder: str) -> None:
        require_fit_interpreter("cannot shadow the program")
        from openreg_conform import _native, origin

        origin.restart_steps()
        self._graphs = _compiled_graphs()
        self.has_loaded = _native.start_shadow(os.fsencode(folder), origin.locate)
        os.register_at_fork(after_in_child=_native.continue_shadow_in_child)

    def stop(self, error: BaseException | None) -> None:
        from openreg_conform import _native, probes

        note = "The program used torch.compile. The kernels that a compiler generated were not checked."
        _native.stop_shadow(
            probes.describe(error, None)[:2] if error else None,
            note if _compiled_graphs() > self._graphs else "",
        )


@dataclass
class Shadowed:
    """What `shadow` gives its block."""

    _report: Report | None = None

    @property
    def report(self) -> Report:
        if self._report is None:
            raise RuntimeError("the report is there once the block has ended")
        return self._report


@contextlib.contextmanager
def shadow(
    backend: Words | None = None,
    *,
    out: Word = "conformance-report",
    config: Word | None = None,
    baseline: Word | None = None,
    flags: Sequence[Word] = (),
) -> Iterator[Shadowed]:
    """Checks the calls of the block, and writes the reports to `out`, also when the block raises or crashes.

    A gate that fails raises nothing: ask `report.passed`. `flags` are any others of `openreg-conform shadow`.
    """
    words = [*as_flags(backend=backend, config=config, baseline=baseline), *flags, *as_flags(out=out)]
    ours, theirs = socket.socketpair()
    # In a session of its own, so that it outlives a Ctrl-C and writes the reports.
    with theirs:
        supervisor = subprocess.Popen(
            [program(), "shadow", *words, "--block", str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    shadowed, owner = Shadowed(), os.getpid()
    with supervisor, ours, ours.makefile("rb") as answers:
        if not (answer := json.loads(answers.readline() or "null")):
            raise (UsageError if supervisor.wait() == BAD_INPUT else HarnessError)(
                "openreg-conform shadow did not start, and has said why on the standard error"
            )
        os.environ.update(answer["environment"])
        shadowing = Shadowing(answer["folder"])
        if not shadowing.has_loaded:
            ours.sendall(b"\n")
            supervisor.wait()
            raise HarnessError(f"the backend did not load; {os.fspath(out)} has the report")
        error = None
        try:
            yield shadowed
        except BaseException as raised:
            error = None if isinstance(raised, SystemExit) and not raised.code else raised
            raise
        finally:
            if os.getpid() == owner:
                shadowing.stop(error)
                ours.sendall((type(error).__name__ if error else "").encode() + b"\n")
                supervisor.wait()
                with contextlib.suppress(OSError):
                    shadowed._report = read_report(out)
    if shadowed._report is None and os.getpid() == owner:
        raise HarnessError(f"openreg-conform ended with {supervisor.returncode}, and left no report")
