import copy
import io

import pytest
import torch
from torch.nn import functional

pytestmark = [pytest.mark.usefixtures("backend"), pytest.mark.filterwarnings("ignore:.*deprecated")]

own = torch.ops.openreg


def reloaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.int8, torch.float64, torch.complex64])
def test_abs_runs_on_the_device_for_any_layout(dtype):
    host = torch.arange(-12, 12).to(dtype).view(4, 6)
    x = host.to("openreg:1")
    assert torch.equal(x.t()[1::2].abs().cpu(), host.t()[1::2].abs())
    out = torch.empty(0, dtype=host.abs().dtype, device="openreg:1")
    assert torch.equal(torch.abs(x, out=out).cpu(), host.abs())
    assert torch._C._dispatch_has_kernel_for_dispatch_key("aten::abs.out", "PrivateUse1")


def test_abs_refuses_bool_at_the_call():
    with pytest.raises(RuntimeError, match="Bool"):
        torch.ones(2, dtype=torch.bool, device="openreg").abs()


def test_every_way_to_make_a_storage_gives_the_backends_own():
    x = torch.ones(4, device="openreg")
    bare = torch.empty(0, device="openreg").set_(torch.UntypedStorage(16, device="openreg"))
    others = [bare, torch.ones(2).to("openreg"), x.clone().set_(), reloaded(x), copy.deepcopy(x)]
    serials = [own.storage_serial(tensor) for tensor in [x, *others]]
    assert None not in serials and len(set(serials)) == len(serials)
    assert own.storage_serial(x.resize_(4000)[1:]) == serials[0]
    assert own.storage_serial(torch.ones(1)) is None


def test_a_label_survives_saving_and_names_the_tensor_in_errors():
    x = torch.ones(4, device="openreg")
    own.set_label(x, "weights = é")
    detached = x.detach()
    assert own.label(reloaded(x)) == own.label(detached) == "weights = é"
    assert own.label(x + 1) == own.label(reloaded(x, map_location="cpu")) == ""
    own.set_label(detached, "")
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="the tensor 'weights = é'"):
        x.cpu()
    with pytest.raises(RuntimeError, match="cannot label a tensor on cpu"):
        own.set_label(torch.ones(1), "host")


@pytest.mark.parametrize("dtype", [torch.quint8, torch.qint8, torch.qint32])
def test_quantized_tensors_read_back_and_move(dtype):
    host = torch.linspace(-40, 40, 24).view(4, 6).t()
    expected = torch.quantize_per_tensor(host, 0.25, 3, dtype)
    made = torch.quantize_per_tensor(host.to("openreg:1"), 0.25, 3, dtype)
    for q in (made, expected.to("openreg:1"), made.clone(), copy.deepcopy(made), reloaded(made)):
        assert q.device == torch.device("openreg:1") and q.dtype == dtype
        assert (q.q_scale(), q.q_zero_point(), q.qscheme()) == (0.25, 3, torch.per_tensor_affine)
        assert torch.equal(q.int_repr().cpu(), expected.int_repr())
        assert torch.equal(q.dequantize().cpu(), expected.dequantize())
        assert torch.equal(q.cpu(), expected)
    assert torch.equal(made[1::2, 1:].to("openreg:0").cpu(), expected[1::2, 1:])


def test_bad_quantization_is_refused_at_the_call():
    x = torch.ones(2, device="openreg")
    with pytest.raises(RuntimeError, match="zero_point"):
        torch.quantize_per_tensor(x, 0.1, 300, torch.quint8)
    with pytest.raises(NotImplementedError, match="quint8, qint8 or qint32"):
        torch.quantize_per_tensor(x, 0.1, 0, torch.quint4x2)


@pytest.mark.parametrize("low", [torch.float16, torch.bfloat16])
def test_autocast_applies_each_policy(low):
    x = torch.ones(4, 4, device="openreg", requires_grad=True)
    with torch.autocast("openreg", dtype=low):
        y = x @ x
        lowered = [y, torch.linalg.multi_dot([x, x, x]), y.relu(), y.sum(dtype=low), torch.atan2(y, y)]
        widened = [y.exp(), y.softmax(0), y.sum(), torch.ops.aten.norm.Scalar(y), torch.dot(y[0], x[0])]
        widened.append(torch.ops.aten.norm.ScalarOpt_dim(y, 2, [0]))
        assert (x.double() @ x.double()).dtype == torch.float64
        assert (x.cpu() @ x.cpu()).dtype == torch.float32 and x.long().sum().dtype == torch.int64
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            functional.binary_cross_entropy(x, x)
    assert {t.dtype for t in lowered} == {low} and {t.dtype for t in widened} == {torch.float32}
    y.sum().backward()
    assert torch.equal(x.grad.cpu(), torch.full((4, 4), 8.0))


def test_custom_operator_computes_and_differentiates_twice():
    x = torch.tensor([1.0, -2.0], device="openreg", requires_grad=True)
    y = own.scaled_square(x, 3.0)
    (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    (curvature,) = torch.autograd.grad(slope.sum(), x)
    assert (y.tolist(), slope.tolist(), curvature.tolist()) == ([3, 12], [6, -12], [6, 6])
    with pytest.raises(RuntimeError, match="not Long"):
        own.scaled_square(x.long(), 1.0)


def test_custom_operator_traces():
    x = torch.ones(2, 3, device="openreg").t().requires_grad_()
    outcomes = torch.library.opcheck(own.scaled_square.default, (x, 2.0), test_utils="test_faketensor")
    assert set(outcomes.values()) == {"SUCCESS"}


def test_device_module_reports_memory_and_properties(backend):
    before = backend.memory_allocated("openreg:1")
    held = torch.empty(1 << 20, dtype=torch.uint8, device="openreg:1")
    assert backend.memory_allocated(held.device) == before + (1 << 20) <= backend.max_memory_reserved(1)
    free, total = backend.mem_get_info(1)
    assert free < total == backend.get_device_properties(1).total_memory
    assert "OpenReg" in backend.get_device_name()
