"""`python gpt2.py DEVICE generate|train`: distilgpt2, as a user of transformers runs it."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

device, task = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").to(device)
prompt = tokenizer("The best way to test a compiler is to", return_tensors="pt").to(device)
if task == "generate":
    tokens = model.generate(**prompt, max_new_tokens=8, do_sample=False, pad_token_id=tokenizer.eos_token_id)
    print(tokenizer.decode(tokens[0].tolist()))
else:
    torch.manual_seed(0)
    # That of transformers refuses a device that its library of kernels does not know.
    torch.nn.Module.train(model)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    loss = model(**prompt, labels=prompt.input_ids).loss
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    print(loss.item(), norm.item())
