"""The backend in a new interpreter, with nothing of the harness in it."""

import os
import subprocess
import sys
from importlib.metadata import entry_points
from multiprocessing.reduction import ForkingPickler

import torch.multiprocessing  # noqa: F401  Installs PyTorch's reducers.
from openreg_conform.probes import Probe


def imports_of(probe: Probe) -> list[str]:
    if probe.source["libraries"]:
        probe.skip("not_applicable", "a library is loaded by the harness, not by an import")
    imports = [f"import {name}" for name in probe.source["modules"]]
    if ":" in probe.source["init"]:
        imports.append(f"__import__('pkgutil').resolve_name({probe.source['init']!r})()")
    return imports


def autoload_is_ours(probe: Probe) -> bool:
    """Whether autoloading would load this backend alone. Another installed one would take the slot."""
    packages = {name.partition(".")[0] for name in probe.source["modules"]}
    installed = {point.module.partition(".")[0] for point in entry_points(group="torch.backends")}
    return bool(probe.source["entry_points"]) or installed <= packages


def expect_success(probe: Probe, lines: list[str], given: bytes = b"") -> None:
    environment = os.environ | {
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "1" if autoload_is_ours(probe) else "0",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    with probe.step("in a new interpreter: " + "; ".join(lines)):
        command = [sys.executable, "-c", "\n".join(lines)]
        ended = subprocess.run(command, env=environment, input=given, capture_output=True)
    printed = ended.stderr.decode(errors="replace").strip()[-600:]
    probe.expect(ended.returncode == 0, "it exits with code 0", f"code {ended.returncode}: {printed}")


def cold_import(probe: Probe) -> None:
    imports = imports_of(probe)
    if probe.text("first") == "torch":
        imports.insert(0, "import torch")
    elif imports:
        imports.append("import torch")
    else:
        probe.skip("not_applicable", "the backend was named by its entry point alone")
    device = f"torch.device('{probe.device}')"
    expect_success(probe, [*imports, f"assert torch.arange(3.0).to({device}).cpu().tolist() == [0, 1, 2]"])


def send_to_process(probe: Probe) -> None:
    imports = imports_of(probe)
    host = probe.host_small([4])
    tensor = probe.upload(host)
    sent: list[bytes] = []
    with probe.step("pickling a device tensor for another process"):
        refused = probe.attempt(lambda: sent.append(bytes(ForkingPickler.dumps(tensor))))
    if refused:
        probe.skip("not_applicable", f"the backend installs no reducer: {refused}")
    check = f"assert pickle.load(sys.stdin.buffer).cpu().tolist() == {host.tolist()}"
    expect_success(probe, ["import pickle, sys, torch", *imports, check], sent[0])


def second_process(probe: Probe) -> None:
    imports = imports_of(probe)
    host = probe.host_values([64])
    held = probe.upload(host)
    use = f"torch.ones(64).to('{probe.device}').cpu()"
    expect_success(
        probe, ["import contextlib, torch", *imports, f"with contextlib.suppress(Exception): {use}"]
    )
    probe.expect_same(held, host, "the first process's tensor")
