import itertools

import pytest
import torch

pytestmark = pytest.mark.usefixtures("backend")

DIRECTIONS = [("cpu", "openreg"), ("openreg", "cpu"), ("openreg", "openreg"), ("openreg:1", "openreg:0")]

# Each gives a (3, 4) view of a 48-element base.
LAYOUTS = [
    lambda base: base[:12].view(3, 4),
    lambda base: base[5:17].view(3, 4),
    lambda base: base[7:19].view(4, 3).t(),
    lambda base: base.view(6, 8)[1:4, ::2],
]


@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize(("origin", "target"), DIRECTIONS)
def test_copy_changes_exactly_the_view(origin, target, non_blocking):
    dtypes = [torch.float32, torch.int64, torch.bool, torch.float8_e5m2]
    for read, write, dtype in itertools.product(LAYOUTS, LAYOUTS, dtypes):
        values = torch.arange(48) / 2
        expected = torch.full((48,), 3).to(dtype)
        source = values.to(origin, copy=True)
        base = expected.to(target, copy=True)
        write(expected).copy_(read(values))
        write(base).copy_(read(source), non_blocking=non_blocking)
        assert torch.equal(base.cpu().view(torch.uint8), expected.view(torch.uint8))
        assert torch.equal(source.cpu(), values)


@pytest.mark.parametrize(("origin", "target"), DIRECTIONS)
def test_copy_honours_lazy_bits_on_both_sides(origin, target):
    lazy = [lambda x: x, torch.conj, torch._neg_view, lambda x: torch._neg_view(x.conj())]
    values = torch.tensor([1 + 2j, -3 + 4j])
    for read, write in itertools.product(lazy, lazy):
        expected = torch.zeros_like(values)
        base = torch.zeros_like(values, device=target)
        write(expected).copy_(read(values))
        write(base).copy_(read(values.to(origin)))
        assert torch.equal(base.cpu(), expected)
        assert read(values.to(origin))[1].item() == read(values)[1].item()


@pytest.mark.parametrize(("origin", "target"), DIRECTIONS)
def test_copy_broadcasts_and_checks_shapes(origin, target):
    destination = torch.zeros(2, 3, device=target)
    destination.copy_(torch.tensor([1.0, 2, 3], device=origin))
    assert destination.tolist() == [[1, 2, 3]] * 2
    with pytest.raises(RuntimeError, match="broadcast"):
        destination[0, :2].copy_(torch.ones(6, device=origin))
    with pytest.raises(RuntimeError, match="more than one element"):
        destination[0].expand(2, 3).copy_(torch.ones(2, 3, device=origin))


def test_overlapping_copy_is_refused():
    x = torch.arange(6.0, device="openreg")
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].copy_(x[:-1])
    x[:].copy_(x[:])
    assert x.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.unfold(0, 2, 4),
        lambda x: x[2:].as_strided((2,), (3,), 0),
        lambda x: x.view(2, 4).t()[1],
        lambda x: x.reshape(4, 2).diagonal(),
        lambda x: torch.view_as_complex(x.view(4, 2)).imag,
        lambda x: x.view(torch.int32)[3:],
    ],
)
def test_views_write_through(view):
    expected = torch.ones(8)
    base = expected.to("openreg")
    view(expected).zero_()
    view(base).zero_()
    assert torch.equal(base.cpu(), expected)


def test_nothing_reaches_past_its_storage():
    x = torch.ones(4, device="openreg")
    with pytest.raises(RuntimeError, match="out of bounds"):
        x.as_strided((100,), (1,))
    x.untyped_storage().resize_(4)
    with pytest.raises(RuntimeError, match="storage"):
        x.cpu()


def test_resize_keeps_data_views_and_device(backend):
    x = torch.arange(4.0, device="openreg:1")
    view = x[1:]
    x.resize_(4000)
    assert x[:4].tolist() == [0, 1, 2, 3]
    x.fill_(7)
    assert view.tolist() == [7, 7, 7]
    assert x.untyped_storage().device == torch.device("openreg:1")
    assert backend.current_device() == 0
    assert x.resize_(2, 3, 4, 5, memory_format=torch.channels_last).stride() == (60, 1, 15, 3)


def test_refused_resize_leaves_the_tensor_alone():
    x = torch.ones(4, device="openreg")
    with pytest.raises(torch.OutOfMemoryError):
        x.resize_(2**50)
    with pytest.raises(RuntimeError, match="rank 4"):
        x.resize_(8, memory_format=torch.channels_last)
    assert x.tolist() == [1] * 4


def test_set_rebinds_and_grows():
    source = torch.arange(4.0, device="openreg")
    x = torch.empty(0, device="openreg")
    assert not x.is_set_to(source)
    assert x.set_(source).is_set_to(source)
    assert x.set_(source.untyped_storage(), 2, (100,))[:2].tolist() == [2, 3]
    assert source.untyped_storage().nbytes() == 408
    assert x.set_().shape == (0,)
    assert source.tolist() == [0, 1, 2, 3]
    with pytest.raises(RuntimeError, match="different device"):
        x.set_(source.to("openreg:1"))


def test_lazy_clone_separates_on_write():
    x = torch.ones(3, device="openreg:1")
    clone = x._lazy_clone()
    clone.add_(1)
    assert (x.tolist(), clone.tolist()) == ([1] * 3, [2] * 3)
    assert clone.untyped_storage().device == x.device
