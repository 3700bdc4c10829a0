"""Writes a backend that is the reference with a few kernels of its own, as a vendor's next release."""

import json
import textwrap

OPENING = """
import os, threading, time
import torch
import openreg_reference

library = torch.library.Library("aten", "IMPL")
RELEASE = os.environ.get("RELEASE", "old")

def kernel(name, key="PrivateUse1"):
    return lambda function: library.impl(name, function, key, allow_override=True)

def on_cpu(function, *tensors):
    return function(*(tensor.cpu() for tensor in tensors)).to(tensors[0].device)
"""


def write_vendor(cli, source):
    """The module is `vendor`. Its source may ask RELEASE, which `--env` sets."""
    (cli.folder / "vendor.py").write_text(OPENING + textwrap.dedent(source))


def write_config(cli, **keys):
    """Returns the flags that name it."""
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, **keys}))
    return "--config", "c.json"
