"""The rules for opaque objects and torchbind classes, on CPU tensors."""

import os
import shutil
from collections.abc import Callable
from typing import Any

import torch
from openreg_conform.compiling import Function, compile_anew
from openreg_conform.extension import classes
from openreg_conform.probes import Probe
from openreg_conform.torch_compat import FAKE_OPAQUE_IS_INSTANCE, OpaqueBase, register_opaque
from torch import Tensor
from torch._library import fake_class_registry
from torch.fx.experimental.proxy_tensor import make_fx
from torch.library import Library

from .errors import expect_error

NAMESPACE = "conform_environment"
ops = getattr(torch.ops, NAMESPACE)


class Offset(OpaqueBase):  # type: ignore[misc]
    def __init__(self, amount: int) -> None:
        self.amount = amount

    def doubled(self) -> int:
        return 2 * self.amount


class OffsetModule(torch.nn.Module, OpaqueBase):  # type: ignore[misc]
    amount = 4


OFFSET, OFFSET_MODULE = register_opaque(Offset), register_opaque(OffsetModule)
COMPOSITE = "CompositeExplicitAutograd"


def shift(offset: Offset, values: Tensor) -> Tensor:
    return values + offset.amount


def fake_shift(offset: Any, values: Tensor) -> Tensor:
    return torch.empty_like(values)


def define_with_functions(library: Library, name: str, kind: str = OFFSET) -> None:
    qualified, schema = f"{NAMESPACE}::{name}", f"({kind} offset, Tensor values) -> Tensor"
    torch.library.define(qualified, schema, tags=torch.Tag.pt2_compliant_tag, lib=library)
    torch.library.impl(qualified, COMPOSITE, shift, lib=library)
    torch.library.register_fake(qualified, fake_shift, lib=library)


def define_with_methods(library: Library, name: str) -> None:
    library.define(f"{name}({OFFSET} offset, Tensor values) -> Tensor")
    library.impl(name, shift, COMPOSITE)
    torch.library.register_fake(f"{NAMESPACE}::{name}", fake_shift, lib=library)


def define_with_annotations(library: Library, name: str) -> None:
    torch.library.custom_op(f"{NAMESPACE}::{name}", shift, mutates_args=()).register_fake(fake_shift)


DEFINERS: dict[str, Callable[[Library, str], None]] = {
    "functions": define_with_functions,
    "methods": define_with_methods,
    "annotations": define_with_annotations,
}


def temporary_library() -> Any:
    return torch.library._scoped_library(NAMESPACE, "FRAGMENT")


def trace(operator: Function, mode: Any = "fake") -> Any:
    return make_fx(lambda offset, values: operator(offset, values), tracing_mode=mode)(
        Offset(1), torch.ones(3)
    )


def in_schema(probe: Probe) -> None:
    host = probe.host_small([3])
    for name, kind, offset in (("plain", OFFSET, Offset(4)), ("module", OFFSET_MODULE, OffsetModule())):
        with temporary_library() as library, probe.step(f"an operator that takes {kind}"):
            define_with_functions(library, name, kind)
            probe.expect_same(getattr(ops, name)(offset, host), host + 4, "the result")


def defined(probe: Probe) -> None:
    name, host = probe.text("through"), probe.host_small([3])
    with temporary_library() as library, probe.step("defining, calling and tracing an operator"):
        DEFINERS[name](library, name)
        probe.expect_same(getattr(ops, name)(Offset(2), host), host + 2, "the result")
        probe.expect_same(trace(getattr(ops, name))(Offset(3), host), host + 3, "the graph's result")
    probe.expect_equal(hasattr(ops, name), name == "annotations", "whether the operator outlives the library")


def hidden_from_fakes(probe: Probe) -> None:
    def misbehaving(offset: Any, values: Tensor) -> Tensor:
        received.append(offset)
        if access == "__getattr__":
            return shift(offset, values)
        offset.amount = 2
        return fake_shift(offset, values)

    received: list[object] = []
    access, mode = {"read": "__getattr__", "write": "__setattr__"}[probe.text("access")], probe.text("mode")
    with temporary_library() as library:
        define_with_functions(library, "peek")
        with probe.step("tracing with a fake kernel that leaves the object alone"):
            trace(ops.peek, mode)
        torch.library.register_fake(f"{NAMESPACE}::peek", misbehaving, lib=library, allow_override=True)
        words = f"Tried to call {access} with attr"
        expect_error(
            probe, "tracing with one that does not", lambda: trace(ops.peek, mode), AttributeError, words
        )
    probe.expect(isinstance(received[0], fake_class_registry.FakeScriptObject), "it gets a FakeScriptObject")
    probe.expect_equal(
        isinstance(received[0], Offset), FAKE_OPAQUE_IS_INSTANCE, "isinstance of the real class"
    )


def hidden_from_dynamo(probe: Probe) -> None:
    function = {
        "method": lambda offset, values: values + offset.doubled(),
        "attribute": lambda offset, values: values + offset.amount,
    }[probe.text("member")]
    compiled = compile_anew(probe, function, fullgraph=False)
    expect_error(
        probe,
        f"using the object's {probe.text('member')} in compiled code",
        lambda: compiled(Offset(1), torch.ones(3)),
        RuntimeError,
        "on an OpaqueObject",
    )


def through_inductor(probe: Probe) -> None:
    if not shutil.which(os.environ.get("CXX", "g++")):
        probe.skip("not_applicable", "Inductor needs a C++ compiler, and there is none")
    host = probe.host_small([8])
    with temporary_library() as library:
        define_with_functions(library, "shift")
        compiled = compile_anew(
            probe,
            lambda offset, values: ops.shift(offset, ops.shift(offset, values) * values) + values,
            # One small kernel: probing for vector instructions and precompiling headers would dwarf it.
            options={"compile_threads": 1, "cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False},
        )
        for amount in (2, 5):
            with probe.step(f"calling the compiled function with the offset {amount}"):
                result = compiled(Offset(amount), host)
            probe.expect_same(result, (host + amount) * host + amount + host, "the result")


def torchbind_classes(probe: Probe) -> None:
    host = probe.host_small([3])
    with probe.step("making an object of each class"):
        scaler, holder, fifo = classes.Scaler(2, 3), classes.Holder(host), classes.Fifo(host)
    probe.expect_equal(scaler.__obj_flatten__(), (("whole", 2), ("extra", 3)), "the flattened scaler")
    probe.expect_same(scaler.scale(holder.get()), host * 5, "the held tensor, scaled")
    probe.expect_equal(fifo.size(), 0, "the size of a new queue")
