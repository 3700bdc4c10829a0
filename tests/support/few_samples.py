"""Stands for an interpreter whose OpInfo database is small, and so quick to import and to record.

FEW_SAMPLES breaks it: "missing" fails the import, "crash" kills a sweep and "hang" never ends one.
Each recording adds a line to recordings.txt.
"""

import ctypes
import importlib.abc
import importlib.util
import os
import runpy
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

DATABASE = "torch.testing._internal.common_methods_invocations"
TROUBLE = os.environ.get("FEW_SAMPLES")


class Entry:
    variant_test_name = ""

    def __init__(self, name, function, samples=lambda dtype: [], errors=()):
        self.name, self.function, self.samples, self.errors = name, function, samples, errors

    def __call__(self, *arguments):
        return self.function(*arguments)

    def supports_dtype(self, dtype, device):
        return True

    def sample_inputs_func(self, entry, device, dtype, requires_grad):
        return [as_sample(*arguments) for arguments in self.samples(dtype)]

    def error_inputs_func(self, entry, device):
        return [SimpleNamespace(sample_input=as_sample(*arguments)) for arguments in self.errors]


def as_sample(first, *rest):
    return SimpleNamespace(input=first, args=rest, kwargs={})


def make_trouble(dtype):
    if TROUBLE == "crash":
        ctypes.string_at(0)
    if TROUBLE == "hang":
        Path("hanging").touch()
        threading.Event().wait()
    return []


def entries():
    import expecttest  # noqa: F401
    import torch

    def values(dtype, *sizes):
        return (torch.rand(sizes) * 9).to(dtype)

    def sums(dtype):
        small, other = values(dtype, 3), values(dtype, 4)
        large = values(dtype, 300_000)
        return [(small, small.clone()), (small.flip(0), small), (other, 2), (small, other), (large, 1)]

    return [
        Entry("add", torch.add, sums, errors=[(torch.ones(2), torch.ones(3)), (torch.ones(2), "text")]),
        Entry(
            "linear", torch.nn.functional.linear, lambda dtype: [(values(dtype, 2, 3), values(dtype, 4, 3))]
        ),
        Entry("neg", torch.neg, lambda dtype: [(values(torch.float32, 5),)]),
        Entry("sparse", torch.abs, lambda dtype: [(values(dtype, 2, 2).to_sparse(),)]),
        Entry("lacking", torch.bitwise_not, errors=[(torch.ones(2),)]),
        Entry("troubled", None, make_trouble),
    ]


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        return importlib.util.spec_from_loader(name, self) if name == DATABASE else None

    def exec_module(self, module):
        with Path("recordings.txt").open("a") as log:
            print(os.getpid(), file=log)
        if TROUBLE == "missing":
            raise ImportError("No module named 'numpy'")
        # A file that a test can change, as an upgrade would.
        module.__file__ = str(Path("database.txt").absolute())
        module.op_db = entries()


if __name__ == "__main__":
    sys.meta_path.insert(0, Finder())
    for name, entries_name in (("common_modules", "module_db"), ("common_optimizers", "optim_db")):
        sys.modules[f"torch.testing._internal.{name}"] = SimpleNamespace(**{entries_name: []})
    del sys.argv[0], sys.path[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
