"""safetensors saves tied weights once, and finds them by their addresses."""

import openreg_faults  # noqa: F401
import torch
from safetensors.torch import load_file, save_model

model = torch.nn.Sequential(*(torch.nn.Linear(4, 4, bias=False) for _ in range(3))).to("openreg")
model[2].weight = model[0].weight
save_model(model, "model.safetensors")
saved = load_file("model.safetensors")
assert sorted(saved) == ["0.weight", "1.weight"], sorted(saved)
assert torch.equal(saved["1.weight"], model[1].weight.cpu())
