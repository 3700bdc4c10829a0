"""Each operator's own calls, held against what tracing believes of it."""

import warnings
from collections.abc import Iterator
from typing import Any

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe
from torch import Tensor
from torch._subclasses import fake_tensor
from torch.utils import _pytree

from . import custom_operators  # noqa: F401  Defines the control of opcheck.

CPU = torch.device("cpu")
COMPOSITE = (
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)
CANNOT_BE_TRACED = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.UnsupportedOperatorException,
)

Description = list[tuple[torch.dtype, tuple[int, ...], tuple[int | None, ...]] | None]


def operator_of(probe: Probe) -> Any:
    namespace, _, rest = probe.text("operator").partition("::")
    name, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def split(operator: Any, values: list[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    pairs = list(zip(operator._schema.arguments, values, strict=True))
    positional = tuple(value for argument, value in pairs if not argument.kwarg_only)
    return positional, {argument.name: value for argument, value in pairs if argument.kwarg_only}


def describe(operator: Any, values: list[Any]) -> Description:
    """The dtype, shape and strides of each result. A stride that is never stepped along is None."""

    def of(result: object) -> Any:
        if not isinstance(result, Tensor):
            return None
        pairs = zip(result.shape, result.stride(), strict=True)
        strides = tuple(stride if size > 1 and result.numel() else None for size, stride in pairs)
        return result.dtype, tuple(result.shape), strides

    arguments, options = split(operator, values)
    return [of(result) for result in _pytree.tree_leaves(operator(*arguments, **options))]


def real_and_fake(operator: Any, values: list[Any]) -> tuple[Description, Description] | None:
    """None when either raises: a fake may need data, and a real call is judged by the operator's own case."""
    mode = fake_tensor.FakeTensorMode(allow_fallback_kernels=False)
    mode.cache_enabled = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fakes = _pytree.tree_map_only(Tensor, mode.from_tensor, values)
            with mode:
                fake = describe(operator, fakes)
            return describe(operator, values), fake
    except Exception:
        return None


def has_kernel(operator: Any, *keys: str) -> bool:
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key) for key in keys)


def is_laid_out_by_pytorch(operator: Any) -> bool:
    """Whether PyTorch builds it from other operators. Those that the backend has answer for themselves."""
    packet = operator.overloadpacket
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return has_kernel(operator, *COMPOSITE) and not any(
        torch._C._dispatch_has_kernel(each.name()) and has_kernel(each, _native.dispatch_key())
        for each in overloads
    )


def without_strides(description: Description) -> list[object]:
    return [result and result[:2] for result in description]


def match_their_fakes(probe: Probe) -> None:
    operator, compared = operator_of(probe), False
    unspecified = probe.parameters.get("policy", {}).get("unspecified", [])
    for call in _native.sample_calls(probe, 2):
        probe.step(f"{operator} on {call.layout or 'its own'} inputs, real and fake")
        if not (on_device := real_and_fake(operator, call.arguments_on(probe.device))):
            continue
        real, fake = on_device
        if real != fake:
            if without_strides(real) == without_strides(fake) and is_laid_out_by_pytorch(operator):
                continue
            # PyTorch's fake may be wrong for the CPU too, or take every other device for CUDA.
            on_cpu = real_and_fake(operator, call.arguments_on(CPU))
            if not on_cpu or on_cpu[0] != on_cpu[1] or on_cpu[0] == real:
                continue
        compared = True
        for index, (found, predicted) in enumerate(zip(real, fake, strict=False)):
            if index not in unspecified:
                claim = f"result {index} has the dtype, shape and strides of its fake, {predicted}"
                probe.expect(
                    found == predicted, claim, f"result {index} is {found}, and its fake {predicted}"
                )
        probe.expect_equal(len(real), len(fake), "the number of results")
    if not compared:
        probe.skip("not_applicable", "PyTorch predicts the results of none of the calls")


def has_fake(operator: Any) -> bool:
    registered = torch._library.simple_registry.singleton.find(operator.name()).fake_impl.kernel is not None
    return registered or has_kernel(operator, "Meta", "CompositeImplicitAutograd")


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def opcheck_error(probe: Probe, operator: Any, test: str, values: list[Any]) -> BaseException | None:
    with probe.step(f"torch.library.opcheck of {operator}: {test}"):
        result = torch.library.opcheck(
            operator, *split(operator, values), test_utils=test, raise_exception=False
        )
    error = result[test]
    return error if isinstance(error, BaseException) else None


def pass_opcheck(probe: Probe) -> None:
    """PyTorch's test of the autograd registration takes no PrivateUse1 device, and so is left out."""
    operator = operator_of(probe)
    tests = ["test_schema"]
    if has_fake(operator):
        tests.append("test_faketensor")
        if torch.Tag.nondeterministic_seeded not in operator.tags:
            tests.append("test_aot_dispatch_dynamic")
    calls = _native.sample_calls(probe, 3)
    for call in calls:
        for test in tests:
            error = opcheck_error(probe, operator, test, call.arguments_on(probe.device))
            if any(isinstance(cause, (NotImplementedError, *CANNOT_BE_TRACED)) for cause in causes_of(error)):
                probe.skip("not_applicable", f"{test} needs what the backend lacks: {str(error)[:100]}")
            probe.expect(error is None, f"{test} passes", f"{type(error).__name__}: {str(error)[:1000]}")
    if not calls:
        probe.skip("not_applicable", "each of its calls must raise")
