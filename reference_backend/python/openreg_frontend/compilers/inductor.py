"""Inductor's code generation for the device.

Each loop nest becomes a few lines of the wrapper, which compute all its iterations at once with the device's
own operators. That is small, and slower than eager. Random numbers, scans and sorts are refused.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._inductor.codegen import common, wrapper
from torch._inductor.codegen.cpp_wrapper_cpu import CppWrapperCpu as CppWrapperCodegen
from torch._inductor.codegen.cpu_device_op_overrides import CpuDeviceOpOverrides
from torch._inductor.codegen.wrapper_fxir import WrapperFxCodegen
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.scheduler import BaseScheduling
from torch._inductor.virtualized import V

from ..driver import DEVICE_NAME

__all__ = ["CppWrapperCodegen", "PythonWrapperCodegen", "Scheduling", "WrapperFxCodegen"]

SPELLINGS = {"truediv": "true_divide", "and_": "bitwise_and", "or_": "bitwise_or", "xor": "bitwise_xor"}
REDUCTIONS = {"sum": "sum", "max": "amax", "min": "amin", "any": "any"}
REFUSED = {"rand", "randn", "randint64", "load_seed", "scan", "sort", "bucketize"}


class Lines(DefaultHandler):
    """Writes one loop nest. A value is the name of a tensor that has a dimension for each loop."""

    def __init__(self, device: torch.device, outer: Sequence[Any], reduced: Sequence[Any]) -> None:
        self._device = f"device='{device}'"
        self._numbers = itertools.count()
        self._sizes = f"[{', '.join(map(wrapper.pexpr, [*outer, *reduced]))}]"
        self._reduced = list(range(len(outer), len(outer) + len(reduced)))
        counters = [
            self._counter(size, axis)
            for axis, size in enumerate([*outer, *reduced], -len(outer) - len(reduced))
        ]
        self.counters = counters[: len(outer)], counters[len(outer) :]

    def _let(self, expression: str) -> str:
        name = f"tmp{next(self._numbers)}"
        V.graph.wrapper_code.writeline(f"{name} = {expression}")
        return name

    def _counter(self, size: Any, axis: int) -> sympy.Symbol:
        values = f"torch.arange({wrapper.pexpr(size)}, {self._device}).view({[-1] + [1] * (-axis - 1)})"
        return sympy.Symbol(self._let(values), integer=True, nonnegative=True)

    def _elements(self, name: str) -> str:
        buffer = V.graph.scheduler.mutation_real_name.get(name, name)
        return self._let(f"{__name__}.elements_of({buffer})")

    def _default(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        if name in REFUSED or not hasattr(torch, SPELLINGS.get(name, name)):
            raise NotImplementedError(f"{DEVICE_NAME} generates no code for {name}")
        return self._let(f"torch.{SPELLINGS.get(name, name)}({', '.join(map(str, args))})")

    def constant(self, value: Any, dtype: torch.dtype) -> str:
        number = f"float('{value}')" if isinstance(value, float) else value
        return self._let(f"torch.full((), {number}, dtype={dtype}, {self._device})")

    def index_expr(self, expr: Any, dtype: torch.dtype) -> str:
        return self._let(f"torch.as_tensor({wrapper.pexpr(expr)}, dtype={dtype}, {self._device})")

    value_expr = index_expr

    def to_dtype(self, x: Any, dtype: torch.dtype, *arguments: Any, **options: Any) -> str:
        return self._let(f"{x}.to({dtype})")

    def indirect_indexing(self, x: Any, size: Any, check: bool = True, wrap_neg: bool = True) -> sympy.Symbol:
        wrapped = self._let(f"torch.where({x} < 0, {x} + {wrapper.pexpr(size)}, {x})")
        return sympy.Symbol(wrapped, integer=True, nonnegative=True)

    def masked(self, mask: Any, body: Callable[[], Any], other: Any) -> str:
        value = body()
        return self._let(f"torch.where({mask}, {value}, torch.tensor(float('{other}')).to({value}))")

    def load(self, name: str, index: Any) -> str:
        elements = self._elements(name)
        # Under a mask, an index may lie outside the buffer.
        return self._let(
            f"{elements}.take({self.index_expr(index, torch.int64)}.clamp(0, len({elements}) - 1))"
        )

    def store(self, name: str, index: Any, value: Any, mode: Any = None) -> None:
        elements, places = self._elements(name), self.index_expr(index, torch.int64)
        spread = f"torch.broadcast_tensors({places}, {value}.to({elements}.dtype))"
        self._let(f"{elements}.put_(*{spread}, accumulate={mode == 'atomic_add'})")

    def reduction(self, dtype: torch.dtype, src_dtype: torch.dtype, reduction_type: Any, value: Any) -> str:
        if reduction_type not in REDUCTIONS:
            raise NotImplementedError(f"{DEVICE_NAME} generates no code for the reduction {reduction_type}")
        return self._let(f"{value}.expand({self._sizes}).{REDUCTIONS[reduction_type]}({self._reduced}, True)")

    def store_reduction(self, name: str, index: Any, value: Any) -> None:
        self.store(name, index, value)


def elements_of(tensor: torch.Tensor) -> torch.Tensor:
    """What generated code indexes: the storage, from the tensor's first element on."""
    count = tensor.untyped_storage().nbytes() // tensor.element_size() - int(tensor.storage_offset())
    return tensor.as_strided([count], [1])


class Scheduling(BaseScheduling):
    def codegen_node(self, node: Any) -> None:
        node.mark_run()
        lines = Lines(node.get_device(), *node.get_ranges())
        with V.set_ops_handler(lines):
            node._body(*lines.counters)
        self.free_buffers_in_scheduler()

    def group_fn(self, sizes: Any) -> Any:
        return tuple(tuple(map(V.graph.sizevars.simplify, loops)) for loops in sizes)

    def can_fuse_vertical(self, node1: Any, node2: Any) -> bool:
        return False

    def can_fuse_horizontal(self, node1: Any, node2: Any) -> bool:
        return False

    def flush(self) -> None:
        """Every node is written at once."""


class PythonWrapperCodegen(wrapper.PythonWrapperCodegen):
    @staticmethod
    def create(is_subgraph: bool, *arguments: Any, **options: Any) -> Any:
        if is_subgraph:
            return wrapper.PythonWrapperCodegen.create(is_subgraph, *arguments, **options)
        return PythonWrapperCodegen()

    def write_header(self) -> None:
        super().write_header()
        self.imports.writeline(f"import {__name__}")

    def make_allocation(self, name: Any, device: Any, *arguments: Any, **options: Any) -> Any:
        # Inductor guards only the devices that it knows, and allocates with no index.
        line = super().make_allocation(name, device, *arguments, **options)
        return line.replace(f"device='{DEVICE_NAME}'", f"device='{device}'")


class DeviceOpOverrides(CpuDeviceOpOverrides):
    def synchronize(self) -> str:
        return f"torch.{DEVICE_NAME}.synchronize()"


common.register_device_op_overrides(DEVICE_NAME, DeviceOpOverrides())
