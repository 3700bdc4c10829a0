"""Records the operator calls of a block of code, or of a whole program."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator


def require_fit_interpreter(doing: str) -> None:
    from openreg_conform.host import UnfitError, check_interpreter

    try:
        check_interpreter()
    except UnfitError as unfit:
        raise RuntimeError(f"{doing}: {unfit.args[0]}") from None


def start(folder: str, keep_values: bool) -> None:
    require_fit_interpreter("cannot record")
    from openreg_conform import _native, origin  # noqa: F401

    _native.start_recording(os.fsencode(folder), keep_values)
    os.register_at_fork(after_in_child=_native.stop_recording)


def stop() -> None:
    from openreg_conform import _native

    if trouble := _native.stop_recording():
        warnings.warn(f"openreg-conform: {trouble}", stacklevel=2)


@contextlib.contextmanager
def record(
    out: str | os.PathLike[str], name: str = "program", *, keep_values: bool = False
) -> Iterator[None]:
    """Writes the calls of the block to `out`/`name`.workload, also when the block raises."""
    with tempfile.TemporaryDirectory(prefix="openreg-conform-") as folder:
        start(folder, keep_values)
        from openreg_conform import _native

        if not _native.is_workload_name(name):
            stop()
            raise ValueError(f"{name!r} cannot name a workload: use letters, digits, _ and -")
        owner = os.getpid()
        try:
            yield
        finally:
            stop()
            uses = os.getpid() != owner or _native.finish_recording(
                os.fsencode(folder), os.fsencode(out), name
            )
    if not uses:
        raise RuntimeError("the block made no operator call, so nothing was recorded")
