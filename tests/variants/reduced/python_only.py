"""The Python-only backend against the CPU. test_reduced.py runs these in a process of their own."""

import copy
import gc
import weakref

import openreg_python_only
import pytest
import torch
from torch import nn

DEVICE = "pydevice"

VIEWS = {
    "slice": lambda x: x[1:, ::2],
    "transpose": lambda x: x.t(),
    "reshape": lambda x: x.reshape(2, 12)[1],
    "diagonal": lambda x: x.diagonal(1),
    "unfold": lambda x: x.unfold(1, 2, 3),
    "split": lambda x: x.split(2, dim=1)[1],
    "detach": lambda x: x.detach(),
    "data": lambda x: x.data,
    "dtype": lambda x: x.view(torch.int32),
    "complex": lambda x: torch.view_as_complex(x.view(4, 3, 2)),
    "conjugate": lambda x: torch.view_as_complex(x.view(4, 3, 2)).conj(),
    "negative": lambda x: torch.view_as_complex(x.view(4, 3, 2)).conj().imag,
    "in_place": lambda x: x[1:].t_().unsqueeze_(0),
    "set": lambda x: x.new_empty(0).set_(x[2:, 1:]),
    "set_storage": lambda x: x.new_empty(0).set_(x.untyped_storage(), 3, (2, 2), (5, 2)),
}

PROGRAMS = {
    "wrapped_numbers": lambda x: (2 - x.long() % 5 & 6) * 0.5 + torch.xlogy(2, x + 1) + x.half() // 0.3,
    "growing_resize": lambda x: x.resize_(50)[:24],
    "resized_output": lambda x: torch.cumsum(x, 1, out=x.new_empty(0)),
    "several_results": lambda x: x.flip(1).sort().indices,
    "mask": lambda x: x[x > 7],
    "host_index_and_scalar": lambda x: x[torch.tensor([2, 0])] * torch.tensor(3.0),
    "factory": lambda x: torch.arange(3, 9, device=x.device) + torch.eye(6, device=x.device),
    "item": lambda x: x.new_full((2,), x[2, 3].item()),
    "scatter_into_view": lambda x: x[1:].select_scatter(x[0], 0, 1).slice_scatter(x[:1], 0, 2),
    "functional_copy": lambda x: torch.ops.aten.copy(x[1:], torch.ones(6)) + x[1:],
    "forward_gradient": lambda x: torch.func.jvp(torch.square, (x[1:].t(),), (x[:3].t().contiguous(),))[1],
    "conjugated_output": lambda x: torch.linalg.lu_solve(
        *torch.linalg.lu_factor(x[:2, 1:3] + 1j), x[2:, :2] + 2j, left=False
    ),
    "lazy_clone": lambda x: x._lazy_clone().add_(1) + x,
}


def matrix(device="cpu"):
    return torch.arange(24.0).reshape(4, 6).to(device)


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_aliases_its_base(name, inference):
    with torch.inference_mode(inference):
        host, device = matrix(), matrix(DEVICE)
        expected, found = VIEWS[name](host), VIEWS[name](device)
        assert (found.stride(), found.storage_offset()) == (expected.stride(), expected.storage_offset())
        assert torch.equal(found.cpu(), expected)
        update = expected + 100
        expected.copy_(update)
        found.copy_(update)
        assert torch.equal(device.cpu(), host)
        assert found.untyped_storage().nbytes() == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_what_the_cpu_gives(name):
    found = PROGRAMS[name](matrix(DEVICE))
    assert found.device.type == DEVICE
    torch.testing.assert_close(found.cpu(), PROGRAMS[name](matrix()), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda x: x + matrix(), "same device"),
        (lambda x: torch.cat([x, matrix()]), "same device"),
        (lambda x: x.as_strided((25,), (1,)), "out of bounds"),
        (lambda x: x.view(-1)[1:].copy_(x.view(-1)[:-1]), "single memory location"),
        (lambda x: x.to(f"{DEVICE}:1"), "only device"),
    ],
)
def test_a_bad_call_is_refused(action, words):
    with pytest.raises(RuntimeError, match=words):
        action(matrix(DEVICE))


def test_the_bytes_live_as_long_as_any_alias():
    gc.disable()
    try:
        tensor = matrix(DEVICE) + 1
        held = weakref.ref(openreg_python_only.memory.bytes_of(tensor.untyped_storage()))
        view = tensor[1].detach()
        del tensor
        assert view.tolist() == [7, 8, 9, 10, 11, 12]
        del view
        assert held() is None
    finally:
        gc.enable()


def test_training_follows_the_cpu():
    torch.manual_seed(0)
    layers = [nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Flatten(), nn.Linear(27, 4)]
    host = nn.Sequential(*layers)
    device = copy.deepcopy(host).to(DEVICE)
    images, labels = torch.randn(6, 2, 5, 5), torch.randint(4, (6,))
    for model, place in ((host, "cpu"), (device, DEVICE)):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(3):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images.to(place)), labels.to(place)).backward()
            optimizer.step()
    torch.testing.assert_close(device.state_dict(), host.state_dict(), check_device=False)
