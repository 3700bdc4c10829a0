"""Whole models train on the reference as they do on the CPU."""

import copy
import functools

import pytest
import torch
from torch import nn

pytestmark = pytest.mark.usefixtures("backend")

DEVICE = "openreg:0"
assert_close = functools.partial(torch.testing.assert_close, check_device=False, rtol=1e-4, atol=1e-5)
assert_same = functools.partial(torch.testing.assert_close, rtol=0, atol=0)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 6, num_layers=2, batch_first=True)
        self.head = nn.Linear(6, 3)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1])


def cnn():
    return nn.Sequential(
        nn.Unflatten(2, (2, 4)),
        nn.Conv2d(4, 6, 3, padding=1, bias=False),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.Conv2d(6, 4, 3, padding=1, groups=2),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(8, 3),
    )


def transformer(dropout=0.0):
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout, batch_first=True)
    return nn.Sequential(block, nn.Flatten(), nn.Linear(32, 3))


each_model = pytest.mark.parametrize("make", [cnn, Recurrent, transformer])


@pytest.fixture(autouse=True)
def _seed(backend):
    torch.manual_seed(0)


def batch(model):
    generator = torch.Generator().manual_seed(1)
    device = next(model.parameters()).device
    return torch.randn(6, 4, 8, generator=generator).to(device), (torch.arange(6) % 3).to(device)


def loss_of(model):
    inputs, labels = batch(model)
    return nn.functional.cross_entropy(model(inputs), labels)


def train(model, optimizer, steps=5):
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of(model)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)


@each_model
def test_training_matches_the_cpu(make):
    host = make()
    model = copy.deepcopy(host).to(DEVICE)
    losses = train(model, sgd(model))
    assert_close(losses, train(host, sgd(host)))
    assert losses[-1] < losses[0]
    assert_close(model.state_dict(), host.state_dict())
    with torch.no_grad():
        assert_close(model.eval()(batch(model)[0]), host.eval()(batch(host)[0]))


@pytest.mark.parametrize("mode", ["foreach", "fused"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("SGD", {"momentum": 0.9}), ("Adam", {"amsgrad": True}), ("AdamW", {}), ("Adagrad", {})],
)
def test_grouped_optimizers_match_the_plain_one(name, options, mode):
    make = functools.partial(getattr(torch.optim, name), lr=0.01, **options)
    host = Recurrent().double()
    model = copy.deepcopy(host).to(DEVICE)
    for each in host, model:
        each.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
    optimizer, plain = make(model.parameters(), **{mode: True}), make(host.parameters(), foreach=False)
    assert_close(train(model, optimizer), train(host, plain))
    assert_close(model.state_dict(), host.state_dict())
    assert_close(optimizer.state_dict()["state"], plain.state_dict()["state"])
