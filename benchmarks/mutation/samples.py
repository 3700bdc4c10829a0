"""The calls from which witnesses are made."""

import contextlib
import json
import sys
import unittest
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.mutation.mutants import Arguments, by_name, call_on_host, on_tensors

CASES = Path(__file__).parents[2] / "cases/ops"


def is_plain_function(op: torch._ops.OpOverload) -> bool:
    schema = op._schema
    return (
        not (schema.is_mutable or op.is_view or torch.Tag.nondeterministic_seeded in op.tags)
        and all(str(each.type) in ("Tensor", "List[Tensor]") for each in schema.returns)
        and not any(each.name == "device" for each in schema.arguments)
        # Tensors are made and moved with these.
        and not any(word in schema.name for word in ("clone", "copy", "empty", "view"))
    )


def written_calls() -> Iterator[tuple[torch._ops.OpOverload, Arguments]]:
    for file in sorted(CASES.glob("*.json")):
        for entry in json.loads(file.read_text()).get("operators", []):
            name, _, overload = entry["operator"].removeprefix("aten::").partition(".")
            if op := getattr(getattr(torch.ops.aten, name, None), overload or "default", None):
                yield from ((op, call) for call in entry["calls"])


def decoded(value: Any, kind: str) -> Any:
    if "Tensor" not in kind or value is None:
        return value
    if kind.startswith("List"):
        return [decoded(item, "Tensor") for item in value]
    record: dict[str, Any] = {"sizes": value} if isinstance(value, list) else value
    dtype = getattr(torch, record.get("dtype", "float32"))
    if "values" in record:
        return torch.tensor(record["values"], dtype=dtype)
    values = torch.empty(record["sizes"]).uniform_(*record.get("range", (-4, 4)))
    return values if dtype == torch.float32 else values.floor().to(dtype)


def sample_calls(names: set[str]) -> dict[str, list[Arguments]]:
    """The float32 calls of these overloads in PyTorch's samples, or else in our case files."""
    # PyTorch's samples import it for a base class that they do not need.
    sys.modules.setdefault("expecttest", mock.Mock(TestCase=unittest.TestCase))
    from torch.testing._internal import common_methods_invocations as database

    calls: dict[str, list[Arguments]] = defaultdict(list)

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
            results = op(*arguments, **(options or {}))
            if op.__name__ in names and is_plain_function(op):
                calls[op.__name__].append(on_tensors(torch.clone, by_name(op, arguments, options or {})))
            return results

    for entry in database.op_db:
        if entry.supports_dtype(torch.float32, "cpu"):
            with contextlib.suppress(Exception):
                for sample in list(entry.sample_inputs("cpu", torch.float32))[:30]:
                    with Recorder():
                        entry(sample.input, *sample.args, **sample.kwargs)
    for kind in ("unary", "binary", "pointwise", "reduce", "other"):
        for entry in getattr(database, f"foreach_{kind}_op_db"):
            for sample in entry.sample_inputs("cpu", torch.float32, num_input_tensors=[3]):
                with contextlib.suppress(Exception), Recorder():
                    entry(sample.input, *sample.args, **sample.kwargs)
    known = set(calls)
    for op, arguments in written_calls():
        # The CPU lacks some, and this reader some of the keys.
        with contextlib.suppress(Exception):
            given = {
                each.name: decoded(arguments[each.name], str(each.type))
                for each in op._schema.arguments
                if each.name in arguments
            }
            call = by_name(op, (), given)
            if op.__name__ in names - known and is_plain_function(op):
                call_on_host(op, call)
                calls[op.__name__].append(call)
    return dict(calls)
