"""Runs the samples of PyTorch's foreach, module and optimizer databases on the CPU, under a recorder.

Raise kRecorderVersion in harness/catalog/operators/sample_file.h with any change to what is recorded.
"""

import contextlib
import functools
import importlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from openreg_conform._native import OpInfoRecorder
from openreg_conform.opinfo import DATABASE, seed_for

# The search makes longer lists.
LIST_LENGTHS = [3]

Calls = Iterator[Callable[[], object]]


def _foreach_calls(entry: Any, dtype: torch.dtype) -> Calls:
    for function in filter(None, (entry.method_variant, entry.inplace_variant)):
        for sample in entry.sample_inputs_func(entry, "cpu", dtype, False, num_input_tensors=LIST_LENGTHS):
            # Several samples share their first list, which the in-place form changes.
            tensors = [tensor.clone() for tensor in sample.input]
            yield functools.partial(function, tensors, *sample.args, **sample.kwargs)
            if entry.supports_scalar_self_arg:
                yield functools.partial(function, 1.5, tensors)


def _module_calls(entry: Any, dtype: torch.dtype) -> Calls:
    for sample in entry.module_inputs_func(
        entry, device="cpu", dtype=dtype, requires_grad=False, training=False
    ):
        if (given := sample.forward_input) is not None:
            module = entry.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)
            yield functools.partial(torch.no_grad()(module.to(dtype).eval()), *given.args, **given.kwargs)


def _optimizer_calls(entry: Any, dtype: torch.dtype) -> Calls:
    samples = entry.optim_inputs_func(device="cpu", dtype=dtype) if "fused" in entry.supported_impls else []
    for sample, rate in itertools.product(samples, (0.1, torch.tensor(0.1))):
        # A recording keeps one call of each signature, so the sizes tell the steps apart.
        for steps in (1, 3):
            parameters = [torch.randn(sizes, dtype=dtype) for sizes in ((steps + 2, 4), (5,))]
            optimizer = entry.optim_cls(parameters, **sample.kwargs | {"lr": rate, "fused": True})
            for step in range(steps):
                for parameter in parameters:
                    parameter.grad = torch.randn_like(parameter)
                if step < steps - 1:
                    optimizer.step()
            yield optimizer.step


class FurtherSamples:
    def __init__(self) -> None:
        database = importlib.import_module(DATABASE)
        lists = [
            each
            for name, each in vars(database).items()
            if name.startswith("foreach_") and name.endswith("_db")
        ]
        self.foreach = [entry for entries in lists for entry in entries]
        self.modules = importlib.import_module("torch.testing._internal.common_modules").module_db
        self.optimizers = importlib.import_module("torch.testing._internal.common_optimizers").optim_db

    def record(self, recorder: OpInfoRecorder, sample_set: str) -> None:
        """It follows OpInfo's samples. Modules add only the operators that those lack."""
        dtype = getattr(torch, sample_set)

        def record_all(
            entries: list[Any], calls_of: Callable[..., Calls], wanted: Callable[[str], bool]
        ) -> None:
            for entry in entries:
                seed_for(entry.name, sample_set)
                # A generator, like a call, may fail in this dtype.
                with contextlib.suppress(Exception):
                    for call in calls_of(entry, dtype):
                        with contextlib.suppress(Exception):
                            recorder.observe(call)
                        recorder.keep(wanted)

        record_all(self.foreach, _foreach_calls, lambda name: "_foreach_" in name)
        if dtype.is_floating_point:
            record_all(self.optimizers, _optimizer_calls, lambda name: "_fused_" in name)
            known = recorder.operators()
            record_all(self.modules, _module_calls, lambda name: name not in known)
        recorder.add_siblings()
