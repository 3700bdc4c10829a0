"""accelerate finds the device, trains a model of transformers, and restores the dropout of a checkpoint."""

import openreg_faults  # noqa: F401
import torch
from accelerate import Accelerator
from transformers import GPT2Config, GPT2LMHeadModel

accelerator = Accelerator()
assert accelerator.device.type == "openreg", accelerator.device
model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=16, vocab_size=50, n_positions=8))
model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
tokens = torch.arange(8, device=accelerator.device)[None]


def step():
    loss = model(tokens, labels=tokens).loss
    accelerator.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


step()
accelerator.save_state("checkpoint")
losses = [step(), step()]
accelerator.load_state("checkpoint")
assert [step(), step()] == losses
