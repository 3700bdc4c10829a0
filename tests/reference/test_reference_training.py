"""Whole models train on the reference as they do on the CPU."""

import copy
import functools
import io

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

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


@each_model
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_mixed_precision_follows_float32(make, dtype):
    host = make()
    model = copy.deepcopy(host).to(DEVICE)
    optimizer = sgd(model)
    scaler = torch.amp.GradScaler("openreg", init_scale=64, growth_interval=2)
    inputs, labels = batch(model)
    losses = []
    for _ in range(5):
        optimizer.zero_grad()
        with torch.autocast("openreg", dtype):
            logits = model(inputs)
            loss = nn.functional.cross_entropy(logits, labels)
        assert (logits.dtype, loss.dtype) == (dtype, torch.float32)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert_close(losses, train(host, sgd(host)), rtol=0, atol=4 * torch.finfo(dtype).eps)
    assert scaler.get_scale() == 256


@pytest.mark.parametrize("fused", [False, True])
def test_an_overflow_skips_the_step_and_lowers_the_scale(fused):
    model = transformer().to(DEVICE)
    before = copy.deepcopy(model.state_dict())
    optimizer = torch.optim.Adam(model.parameters(), fused=fused)
    scaler = torch.amp.GradScaler("openreg", init_scale=2.0**40)
    with torch.autocast("openreg"):
        loss = loss_of(model)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert_same(model.state_dict(), before)
    assert scaler.get_scale() == 2.0**39


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_repeats_the_dropout(backend, reentrant):
    model = transformer(dropout=0.5).to(DEVICE)
    upstream = torch.randn(6, 3).to(DEVICE)

    def gradients(forward):
        backend.manual_seed(5)
        model.zero_grad()
        forward(batch(model)[0].requires_grad_()).backward(upstream)
        return [parameter.grad for parameter in model.parameters()], backend.get_rng_state()

    checkpointed = functools.partial(checkpoint, model, use_reentrant=reentrant)
    expected = gradients(model)
    assert_same(gradients(checkpointed), expected)
    with pytest.raises(AssertionError):
        assert_same(gradients(functools.partial(checkpointed, preserve_rng_state=False))[0], expected[0])


def test_a_resumed_run_equals_an_unbroken_one(backend):
    def start():
        model = transformer(dropout=0.3).to(DEVICE)
        return model, torch.optim.AdamW(model.parameters(), lr=0.01)

    model, optimizer = start()
    train(model, optimizer, steps=2)
    file = io.BytesIO()
    torch.save((model.state_dict(), optimizer.state_dict(), backend.get_rng_state()), file)
    expected = train(model, optimizer)

    def resume(restore_rng):
        file.seek(0)
        weights, moments, rng = torch.load(file)
        resumed, resumed_optimizer = start()
        resumed.load_state_dict(weights)
        resumed_optimizer.load_state_dict(moments)
        if restore_rng:
            backend.set_rng_state(rng)
        return train(resumed, resumed_optimizer), resumed.state_dict()

    assert_same(resume(restore_rng=True), (expected, model.state_dict()))
    assert resume(restore_rng=False)[0] != expected
