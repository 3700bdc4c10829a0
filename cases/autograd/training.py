"""Short training runs against the CPU. The models are smooth, so that rounding cannot flip a branch."""

import copy
from collections.abc import Callable

import torch
from openreg_conform.probes import Probe
from torch import Tensor, nn

CLASSES = 12
STEPS = 3
EVALUATION = "the output in evaluation mode"


class LastStep(nn.Module):
    def forward(self, outputs: tuple[Tensor, object]) -> Tensor:
        return outputs[0][:, -1]


# Each takes [batch, 4, 8] and gives 16 features.
BODIES: dict[str, Callable[[], list[nn.Module]]] = {
    "mlp": lambda: [nn.Flatten(), nn.Linear(32, 16), nn.Tanh()],
    "cnn": lambda: [
        nn.Unflatten(1, (1, 4)),
        nn.Conv2d(1, 2, 3, padding=1, bias=False),
        nn.BatchNorm2d(2),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Flatten(),
    ],
    "lstm": lambda: [nn.LSTM(8, 16, batch_first=True), LastStep()],
    "transformer": lambda: [
        nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, activation="gelu", batch_first=True),
        nn.Flatten(),
        nn.Linear(32, 16),
    ],
}


def observe_run(model: nn.Module, inputs: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Trains on all batches but the last, and evaluates on that."""
    observed = {}
    for step in range(STEPS):
        model.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs[step]), labels[step])
        torch.autograd.backward(loss)
        with torch.no_grad():
            for parameter in model.parameters():
                if parameter.grad is not None:
                    parameter.add_(parameter.grad, alpha=-0.2)
        observed[f"the loss of step {step}"] = loss.detach()
    observed |= {f"{name} after training": tensor for name, tensor in model.state_dict().items()}
    with torch.no_grad():
        observed[EVALUATION] = model.eval()(inputs[STEPS])
    return observed


def with_gelu_by_tanh(model: nn.Module, batch: Tensor) -> Tensor:
    """What CUDA's fused encoder layer gives, which PyTorch takes in evaluation mode."""
    model = copy.deepcopy(model)
    for layer in model.modules():
        if isinstance(layer, nn.TransformerEncoderLayer):
            layer.activation = nn.GELU("tanh")
    # With gradients recorded, PyTorch takes no fused layer.
    output: Tensor = model(batch)
    return output.detach()


def short_run(probe: Probe) -> None:
    model = nn.Sequential(*BODIES[probe.text("model")](), nn.Linear(16, CLASSES))
    for parameter in model.parameters():
        parameter.detach().copy_(probe.host_normal(parameter.shape) * 0.3)
    inputs = probe.host_normal([STEPS + 1, 6, 4, 8]) + 0.5
    labels = probe.host_small([STEPS, 6], torch.int64)
    with probe.step("moving the model"):
        moved = copy.deepcopy(model).to(probe.device)
    expected = observe_run(model, inputs, labels)
    with probe.step(f"{STEPS} steps of gradient descent, then an evaluation"):
        found = observe_run(moved, probe.upload(inputs), probe.upload(labels))
    output = probe.read_back(found[EVALUATION])
    expected[EVALUATION] = min(
        expected[EVALUATION],
        with_gelu_by_tanh(model, inputs[STEPS]),
        key=lambda wanted: float(wanted.dist(output)) if wanted.shape == output.shape else 0,
    )
    for what, tensor in expected.items():
        probe.expect_on(found[what], probe.device, what)
        probe.expect_close(found[what], tensor, what, accumulated=True)
