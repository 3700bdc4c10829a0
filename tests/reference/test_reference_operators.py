import copy
import io
import itertools

import pytest
import torch

pytestmark = pytest.mark.usefixtures("backend")

D = "openreg"


def outcome(call):
    try:
        return call()
    except RuntimeError:
        return None


@pytest.mark.parametrize("op", [torch.add, torch.sub, torch.mul, torch.div, torch.Tensor.add_, torch.mm])
def test_native_kernels_agree_with_cpu_in_values_and_in_errors(op):
    dtypes = [torch.bool, torch.uint8, torch.int64, torch.half, torch.double, torch.cfloat, torch.uint32]
    tensors = [torch.tensor([[1, 2], [3, 5]]).to(dtype).t() for dtype in dtypes]
    for a, b in itertools.product(tensors, [*tensors, torch.tensor(2.5), torch.ones(3)]):
        expected = outcome(lambda: op(a.clone(), b))  # noqa: B023
        found = outcome(lambda: op(a.to(D), b.to(D) if b.dim() else b))  # noqa: B023
        assert (found is None) == (expected is None), (a.dtype, b.dtype)
        if expected is not None:
            torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=0)


def test_scalars_are_exact_and_checked_at_the_call():
    assert torch.full((1,), 2**53 + 1, device=D).item() == 2**53 + 1
    x = torch.ones(2, dtype=torch.int8, device=D)
    assert (x + 1).dtype == torch.int8
    with pytest.raises(RuntimeError, match="overflow"):
        x.fill_(1000)
    with pytest.raises(RuntimeError, match="overflow"):
        x.add(x, alpha=1000)


def test_cpu_scalar_operand_is_read_at_the_call():
    scalar = torch.tensor(2.0)
    result = torch.ones(2, device=D) * scalar
    scalar.fill_(9)
    assert result.tolist() == [2, 2]


def cpu_and_device(program):
    expected, found = program("cpu"), program("openreg:1")
    assert found.device == torch.device("openreg:1")
    torch.testing.assert_close(found.cpu(), expected)


def grid(device):
    return torch.arange(6.0, device=device).view(2, 3)


@pytest.mark.parametrize(
    "program",
    [
        lambda d: torch.cat([grid(d), grid(d)]),
        lambda d: grid(d)[:, torch.tensor([2, 0], device=d)],
        lambda d: grid(d)[:, torch.tensor([2, 0])],
        lambda d: grid(d).index_put_((torch.tensor([1], device=d),), torch.tensor(9.0)),
        lambda d: torch.where(torch.tensor(True), grid(d), -grid(d)),
        lambda d: torch.cumsum(grid(d), 0, out=torch.empty(0, device=d)),
        lambda d: torch.nn.functional.layer_norm(grid(d), (3,)),
        lambda d: torch.tril_indices(3, 3, device=d),
        lambda d: grid(d).t()[1:].sin_()._base,
    ],
)
def test_fallback_agrees_with_cpu(program):
    cpu_and_device(program)


def test_fallback_writes_back_running_statistics():
    def statistics(device):
        buffer = torch.ones(6, device=device)
        torch.nn.functional.batch_norm(grid(device), buffer[::2], buffer[1::2], training=True)
        torch.batch_norm_update_stats(grid(device), buffer[::2], buffer[1::2], 0.5)
        return buffer

    cpu_and_device(statistics)


@pytest.mark.parametrize("other", ["cpu", "openreg:1"])
@pytest.mark.parametrize(
    "op", [torch.add, torch.mm, torch.equal, torch.atan2, lambda a, b: torch.cat([a, b])]
)
def test_mixed_devices_are_refused(op, other):
    with pytest.raises(RuntimeError, match="same device"):
        op(torch.ones(2, 2, device=D), torch.ones(2, 2, device=other))


@pytest.mark.parametrize("call", [lambda x: torch.sin(x[:-1], out=x[1:]), lambda x: x[1:].add_(x[:-1])])
def test_overlapping_output_is_refused(call):
    with pytest.raises(RuntimeError, match="single memory location"):
        call(torch.ones(4, device=D))


def test_fallback_refuses_a_view():
    with torch.library._scoped_library("reference_test", "DEF") as library:
        library.define("first(Tensor(a) x) -> Tensor(a)")
        library.impl("first", lambda x: x[0], "CPU")
        with pytest.raises(RuntimeError, match="view operator"):
            torch.ops.reference_test.first(grid(D))


def test_only_the_fallback_shows_host_work_in_a_profile():
    def names(call):
        with torch.autograd.profiler.profile() as profile:
            call().cpu()
        return [event.name for event in profile.function_events]

    x, y = grid(D), grid(D).long()
    assert "aten::_to_cpu" in names(x.sin)
    native = names(lambda: x + y)
    assert "aten::_to_cpu" not in native
    assert native.count("aten::copy_") == 1


def test_training_matches_cpu_with_an_optimizer_made_before_the_move():
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(3, 4, bias=False), torch.nn.BatchNorm1d(4), torch.nn.Tanh())
    inputs = torch.randn(8, 3)

    def train(device):
        model = copy.deepcopy(layers)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        model.to(device)
        for _ in range(3):
            optimizer.zero_grad()
            model(inputs.to(device)).square().mean().backward()
            optimizer.step()
        return model.eval()(inputs.to(device))

    cpu_and_device(train)


def test_save_load_deepcopy_and_dlpack():
    x = grid("openreg:1")[:, 1:]
    file = io.BytesIO()
    torch.save([x, x[:0]], file)
    file.seek(0)
    shared = torch.from_dlpack(torch.utils.dlpack.to_dlpack(x))
    for restored in (torch.load(file)[0], copy.deepcopy(x), shared):
        assert (restored.device, restored.tolist()) == (x.device, x.tolist())
    assert shared.data_ptr() == x.data_ptr()


def test_two_outputs_may_not_share_memory():
    values = torch.tensor([[1.0, 4.0], [3.0, 2.0]], device=D)
    both = torch.empty(4, device=D)
    torch.aminmax(values, dim=0, out=(both[:2], both[2:]))
    assert both.tolist() == [1, 2, 3, 4]
    for least, greatest in ((both[:2], both[:2]), (both[:2], both[1:3])):
        with pytest.raises(RuntimeError, match="single memory location"):
            torch.aminmax(values, dim=0, out=(least, greatest))
