"""torch.autocast. In Python, because the device module says which dtypes it may be used with."""

from collections.abc import Callable

import torch
from openreg_conform.probes import Probe
from torch import Tensor
from torch.nn import functional

Operator = Callable[[Tensor, Tensor], Tensor]

# Each takes two [4, 4] matrices.
PRODUCTS: dict[str, Operator] = {
    "mm": torch.mm,
    "matmul": torch.matmul,
    "linear": lambda x, y: functional.linear(x, y, y[0]),
    "addmm": lambda x, y: torch.addmm(y, x, y),
    "bmm": lambda x, y: torch.bmm(x[None], y[None]),
}
OPERATORS: dict[str, Operator] = PRODUCTS | {
    "conv2d": lambda x, y: functional.conv2d(x[None, None], y[None, None], padding=1),
    "attention": lambda x, y: functional.scaled_dot_product_attention(*(t[None, None] for t in (x, y, y))),
    "softmax": lambda x, _: x.softmax(1),
    "sum": lambda x, _: x.sum(),
    "exp": lambda x, _: x.exp(),
    "layer_norm": lambda x, _: functional.layer_norm(x, [4]),
    "mse_loss": functional.mse_loss,
    "dot": lambda x, y: torch.dot(x[0], y[0]),
    "addcmul": lambda x, y: torch.addcmul(x, x, y),
}


def listed_dtypes(probe: Probe) -> list[torch.dtype]:
    """The 16-bit dtypes that the module offers and the device supports."""
    listed: list[torch.dtype] = getattr(probe.module, "get_amp_supported_dtype", list)()
    held = {torch.float16: probe.has("float16"), torch.bfloat16: probe.has("bfloat16")}
    return [dtype for dtype, is_held in held.items() if is_held and dtype in listed]


def matrices(probe: Probe) -> tuple[Tensor, Tensor]:
    """Exact in every dtype, so that only the operator rounds."""
    return probe.host_small([4, 4]) / 8, probe.host_small([4, 4]) / 8


def expect_result(probe: Probe, found: Tensor, exact: Tensor, dtype: torch.dtype) -> None:
    probe.expect_equal(found.dtype, dtype, "the result's dtype")
    probe.expect_close(found.detach(), exact.to(dtype), "the result", accumulated=True)


def lowered_product(probe: Probe, dtype: torch.dtype) -> Operator:
    """Which operators have a policy is the backend's choice, but one of the products must."""
    x, y = map(probe.upload, matrices(probe))
    for name, product in PRODUCTS.items():
        with probe.step(f"{name} under autocast to {dtype}"), torch.autocast(probe.name, dtype):
            if product(x, y).dtype != torch.float32:
                return product
    probe.fail(f"a product of matrices runs in {dtype}", f"{', '.join(PRODUCTS)} all stay in float32")


def has_dtypes(probe: Probe) -> None:
    dtypes = listed_dtypes(probe)
    if not dtypes:
        probe.absent("the device module offers autocast no 16-bit dtype")
    with probe.step(f"autocast to {dtypes[0]}"), torch.autocast(probe.name, dtypes[0]):
        probe.expect_equal(torch.get_autocast_dtype(probe.name), dtypes[0], "get_autocast_dtype")


def context(probe: Probe) -> None:
    enabled = probe.flag("enabled")
    with probe.step("get_amp_supported_dtype"):
        listed = list(probe.module.get_amp_supported_dtype())
    probe.expect(all(isinstance(dtype, torch.dtype) for dtype in listed), "it lists dtypes", repr(listed))
    for dtype in listed if enabled else [None]:
        with probe.step(f"autocast to {dtype}"), torch.autocast(probe.name, dtype, enabled=enabled):
            probe.expect_equal(torch.is_autocast_enabled(probe.name), enabled, "is_autocast_enabled")
        probe.expect_equal(torch.is_autocast_enabled(probe.name), False, "is_autocast_enabled afterwards")


def offer_is_backed(probe: Probe) -> None:
    listed: list[torch.dtype] = getattr(probe.module, "get_amp_supported_dtype", list)()
    probe.expect(
        probe.has("autocast") or not listed,
        "a module that offers dtypes to autocast has registered AutocastPrivateUse1",
        f"it offers {listed}, and nothing is registered",
    )


def lowers(probe: Probe) -> None:
    x, y = matrices(probe)
    for dtype in listed_dtypes(probe):
        product = lowered_product(probe, dtype)
        # The second is a layer that gets the previous layer's output.
        for left in (x, x.to(dtype)):
            operands = probe.upload(left), probe.upload(y)
            with probe.step(f"a product of {left.dtype} and float32"), torch.autocast(probe.name, dtype):
                result = product(*operands)
            expect_result(probe, result, product(x, y), dtype)


def policy(probe: Probe) -> None:
    operator = OPERATORS[probe.text("op")]
    x, y = matrices(probe)
    for dtype in listed_dtypes(probe):
        left, right, result_dtype = {
            "lower": (torch.float32, torch.float32, dtype),
            "float32": (dtype, dtype, torch.float32),
            "promote": (dtype, torch.float32, torch.float32),
        }[probe.text("policy")]
        operands = probe.upload(x.to(left)), probe.upload(y.to(right))
        with probe.step(f"{left} and {right} under autocast to {dtype}"), torch.autocast(probe.name, dtype):
            result = operator(*operands)
        expect_result(probe, result, operator(x, y), result_dtype)


def spares_float64(probe: Probe) -> None:
    dtype = listed_dtypes(probe)[0]
    product = lowered_product(probe, dtype)
    x, y = (matrix.double() for matrix in matrices(probe))
    with probe.step("a product of float64 under autocast"), torch.autocast(probe.name, dtype):
        result = product(probe.upload(x), probe.upload(y))
    expect_result(probe, result, product(x, y), torch.float64)


def spares_out(probe: Probe) -> None:
    x, y = matrices(probe)
    out = probe.upload(x)
    with probe.step("mm with out= under autocast"), torch.autocast(probe.name, listed_dtypes(probe)[0]):
        torch.mm(probe.upload(x), probe.upload(y), out=out)
    expect_result(probe, out, x.mm(y), torch.float32)


def nests(probe: Probe) -> None:
    dtypes = listed_dtypes(probe)
    outer, inner = dtypes[0], dtypes[-1]
    product = lowered_product(probe, outer)
    x, y = map(probe.upload, matrices(probe))

    def expect_dtype(where: str, dtype: torch.dtype) -> None:
        with probe.step(f"a product {where}"):
            probe.expect_equal(product(x, y).dtype, dtype, "its dtype")

    with torch.autocast(probe.name, outer):
        expect_dtype("in the outer block", outer)
        expect_dtype("in the outer block again", outer)
        with torch.autocast(probe.name, enabled=False):
            expect_dtype("in a disabled block", torch.float32)
        with torch.autocast(probe.name, inner):
            expect_dtype(f"in an inner block of {inner}", inner)
        expect_dtype("after the inner blocks", outer)
    expect_dtype("after the outer block", torch.float32)


def gradients(probe: Probe) -> None:
    for dtype in listed_dtypes(probe):
        product = lowered_product(probe, dtype)
        x, y = matrices(probe)
        upstream, _ = matrices(probe)
        weight, host_weight = probe.upload(y).requires_grad_(), y.requires_grad_()
        (expected,) = torch.autograd.grad((product(x, host_weight) * upstream).sum(), host_weight)
        with probe.step(f"a product under autocast to {dtype}"), torch.autocast(probe.name, dtype):
            result = product(probe.upload(x), weight)
        probe.expect(result.requires_grad, "the result requires a gradient")
        with probe.step("its backward pass"):
            (found,) = torch.autograd.grad((result * probe.upload(upstream)).sum(), weight)
        probe.expect_equal(found.dtype, torch.float32, "the gradient's dtype")
        probe.expect_close(
            probe.read_back(found).to(dtype), expected.to(dtype), "the gradient", accumulated=True
        )


def sees_updated_weights(probe: Probe) -> None:
    dtype = listed_dtypes(probe)[0]
    product = lowered_product(probe, dtype)
    x, y = matrices(probe)
    weight = probe.upload(y).requires_grad_()
    for values in (y, -y):
        weight.detach().copy_(values)
        with probe.step("a product with a weight that was just written"), torch.autocast(probe.name, dtype):
            result = product(probe.upload(x), weight)
        expect_result(probe, result, product(x, values), dtype)
