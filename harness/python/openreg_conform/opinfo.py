"""Runs the samples of PyTorch's OpInfo database on the CPU, under a recorder.

Raise kRecorderVersion in harness/catalog/operators/sample_file.h with any change to what is recorded.
"""

import contextlib
import importlib
import importlib.util
import os
import random
import sys
import unittest
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from openreg_conform._native import OpInfoRecorder

INVALID = "invalid"
MOST_REFERENCE_INPUTS = 40
MOST_WITH_GRADIENTS = 8
DATABASE = "torch.testing._internal.common_methods_invocations"

Entry = Any
Sample = Any


def load_entries() -> list[Entry]:
    """Only for a process that will use no device."""
    # These narrow the samples or change how they run, and the cache would keep the effect.
    for name in [name for name in os.environ if name.startswith(("PYTORCH_TEST", "PYTORCH_OPINFO"))]:
        del os.environ[name]
    # The database would start CUDA to ask about the card, and a fork cannot use autograd after that.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # The database imports it for a base class that recording never uses, and PyTorch does not install it.
    if "expecttest" not in sys.modules and importlib.util.find_spec("expecttest") is None:
        stand_in = sys.modules["expecttest"] = ModuleType("expecttest")
        vars(stand_in).update(TestCase=unittest.TestCase, ACCEPT=False)
    return list(importlib.import_module(DATABASE).op_db)


def source_files() -> list[str]:
    """The files whose change makes a recording stale."""
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name in ("torch", "torch.version", "torch._C") or name.startswith("torch.testing.")
    ]
    mapped = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    files = {getattr(module, "__file__", None) for module in modules}
    files |= {path for path in mapped if Path(path).name.startswith("libtorch")}
    return sorted({sys.executable, *filter(None, files)})


def name_of(entry: Entry) -> str:
    return ".".join(filter(None, (entry.name, entry.variant_test_name)))


def _reference_inputs(entry: Entry) -> list[Sample]:
    """Some of the further inputs of PyTorch's own reference tests.

    Those of elementwise operators are large, and the search has their like. It also knows where NaN is
    settled.
    """
    if entry.reference_inputs_func is None or type(entry).__name__.endswith("UfuncInfo"):
        return []
    samples = [
        sample
        for sample in entry.reference_inputs_func(entry, "cpu", torch.float32, False)
        if all(
            leaf.isfinite().all()
            for leaf in tree_leaves((sample.input, sample.args, sample.kwargs))
            if isinstance(leaf, torch.Tensor)
        )
    ]
    return samples[:: len(samples) // MOST_REFERENCE_INPUTS + 1]


def seed_for(name: str, sample_set: str) -> None:
    """For each entry, so that its samples do not depend on which others there are."""
    seed = zlib.crc32(f"{name} {sample_set}".encode())
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def _samples(entry: Entry, sample_set: str) -> Iterator[Sample]:
    seed_for(name_of(entry), sample_set)
    # Some generators stop part of the way, for want of an optional package or of a CPU kernel.
    with contextlib.suppress(Exception):
        # The functions, not the methods that wrap them: those inspect the stack and seed every device.
        if sample_set == INVALID and entry.error_inputs_func is not None:
            yield from (error.sample_input for error in entry.error_inputs_func(entry, "cpu"))
        elif sample_set != INVALID and entry.supports_dtype(getattr(torch, sample_set), "cpu"):
            yield from entry.sample_inputs_func(entry, "cpu", getattr(torch, sample_set), False)
            if sample_set == "float32":
                yield from _reference_inputs(entry)


def _error_of(recorder: OpInfoRecorder, entry: Entry, sample: Sample) -> Exception | None:
    try:
        recorder.observe(lambda: entry(sample.input, *sample.args, **sample.kwargs))
    except Exception as error:
        return error
    return None


def _is_refusal(error: Exception | None) -> bool:
    """What the CPU merely lacks, a device may well have."""
    lacking = isinstance(error, NotImplementedError) or "not implemented for" in str(error)
    return error is not None and not lacking


def _has_out_form(name: str) -> bool:
    packet = name.removeprefix("aten::").partition(".")[0]
    return "backward" in packet and "grad_input" in getattr(torch.ops.aten, packet).overloads()


def _record_backward(recorder: OpInfoRecorder, entry: Entry, sample: Sample) -> None:
    """Gradients reach a backward kernel, but never its out= form. That takes a case of its own."""
    # Some samples have no derivative, or no result that is a tensor.
    with contextlib.suppress(Exception):
        leaf = sample.input.detach().requires_grad_()
        result = tree_leaves(entry(leaf, *sample.args, **sample.kwargs))[0]
        upstream = torch.randn_like(result)
        recorder.observe(lambda: torch.autograd.grad(result, leaf, upstream))
        recorder.keep(_has_out_form)


def record_entry(recorder: OpInfoRecorder, entry: Entry, sample_set: str) -> None:
    kept = []
    for sample in _samples(entry, sample_set):
        error = _error_of(recorder, entry, sample)
        if sample_set != INVALID or _is_refusal(error):
            recorder.keep()
            kept.append(sample)
    if sample_set.startswith(("float", "bfloat")) and entry.name.startswith("nn.functional."):
        for sample in kept[:: len(kept) // MOST_WITH_GRADIENTS + 1]:
            _record_backward(recorder, entry, sample)
