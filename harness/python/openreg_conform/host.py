"""The Python host, which the supervisor starts as `python host.py MODE FOLDER SUPERVISOR_PID`.

It may be handed any interpreter, so until the checks have passed it relies on nothing recent.
"""

import atexit
import gc
import importlib
import importlib.util
import json
import os
import shlex
import sys
import weakref
from pathlib import Path

# Not resolved: in a build tree this file is a link, and the compiled module is beside the link.
PACKAGE = Path(__file__).absolute().parent
IS_WHEEL = PACKAGE.with_name("_openreg_conform").is_dir()


class UnfitError(Exception):
    """This interpreter cannot host a worker. The arguments are the cause and the next step."""


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def import_first() -> None:
    for name in filter(None, os.environ.get("OPENREG_CONFORM_IMPORT_FIRST", "").split(",")):
        try:
            importlib.import_module(name)
        except Exception as error:
            next_step = f"Check the config's import_first, and that {sys.executable} can import it."
            raise UnfitError(f"importing {name} before torch raised {error!r}", next_step) from error


def check_interpreter() -> None:
    built_for = json.loads((PACKAGE / "built_for.json").read_text())
    choose = "Name the interpreter that has your PyTorch with --python, or use --no-python."
    try:
        import torch
    except Exception as error:
        if isinstance(error, ImportError) and error.name == "torch":
            raise UnfitError(f"{sys.executable} has no PyTorch", choose) from error
        raise UnfitError(f"importing torch in {sys.executable} raised {error!r}", choose) from error

    rebuild = (
        f"Build it again from its source: {shlex.quote(sys.executable)} -m pip install --force-reinstall "
        "--no-deps --no-cache-dir SOURCE\nOr name another interpreter with --python."
    )
    running = {"python": "{}.{}".format(*sys.version_info), "torch": getattr(torch, "__version__", "unknown")}
    for key, product in (("python", "Python"), ("torch", "PyTorch")):
        if minor(running[key]) != minor(built_for[key]):
            cause = f"openreg-conform was built for {product} {built_for[key]}"
            raise UnfitError(f"{cause}, but {sys.executable} has {running[key]}", rebuild)
    # The interpreter may have another copy of this package.
    sys.path.insert(0, str(PACKAGE.parent))
    try:
        import openreg_conform._native  # noqa: F401
    except ImportError as error:
        cause = f"openreg-conform was built for another build of PyTorch {built_for['torch']}"
        raise UnfitError(f"{cause} than that of {sys.executable}: {error}", rebuild) from error
    finally:
        sys.path.remove(str(PACKAGE.parent))


def preload() -> None:
    from openreg_conform import _native

    for name in filter(None, os.environ.get("OPENREG_CONFORM_PRELOAD", "").split(",")):
        try:
            importlib.import_module(name)
        except Exception as error:
            raise UnfitError(f"preloading {name} raised {error!r}", "Check the config's preload.") from error
        if _native.has_guard():
            next_step = (
                "Preload only what the backend imports: workers are forks, and some must have no backend."
            )
            raise UnfitError(f"preloading {name} registered the device", next_step)


def prepare_path() -> None:
    # The script's own folder would shadow the vendor's modules with ours.
    if sys.path and Path(sys.path[0]).resolve() == Path(__file__).resolve().parent:
        del sys.path[0]
    if str(PACKAGE.parent) not in sys.path:
        if not IS_WHEEL:
            sys.path.insert(0, str(PACKAGE.parent))
        # This is the site-packages of another environment, whose PyTorch must not be the one that is checked.
        elif importlib.util.find_spec("torch"):
            sys.path.append(str(PACKAGE.parent))
    # Last, so that a checkout of PyTorch in the current folder does not hide the installed one.
    sys.path.append(str(Path.cwd()))


def main() -> None:
    prepare_path()
    try:
        import_first()
        check_interpreter()
        if sys.argv[1] != "recorder":
            preload()
    except UnfitError as unfit:
        cause, next_step = unfit.args
        answer = {"type": "failed", "cause": cause, "next_step": next_step}
        (Path(sys.argv[2]) / "answers").write_text(json.dumps(answer) + "\n")
        sys.exit(1)

    if sys.argv[1] == "recorder":
        from openreg_conform import opinfo_recorder

        opinfo_recorder.serve(Path(sys.argv[2]))

    # Imported before any fork, so that no worker pays for them.
    from openreg_conform import _native, backend_files, loading, probes  # noqa: F401

    # What a backend printed just before it crashed is often the best clue.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    # Collections in a worker would otherwise touch, and so copy, every page of the parent's heap.
    gc.freeze()

    arguments = sys.argv[1:]
    del sys.argv[1:]
    torch_finalizers = list(weakref.finalize._registry)  # type: ignore[attr-defined]
    if not _native.serve(arguments):
        # The backend's exit handlers may have hardware to release. PyTorch's only unregister its
        # operators, which would be a quarter of a short worker's life.
        for finalizer in torch_finalizers:
            finalizer.atexit = False
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(0)


if __name__ == "__main__":
    main()
