"""The harness's own C++ operators and classes, from cases/extension/. Importing this loads them."""

from pathlib import Path

import torch

# Not resolved: in a build tree this file is a link, and the library is beside the link.
torch.ops.load_library(str(Path(__file__).absolute().with_name("libopenreg_conform_extension.so")))

ops = torch.ops.conform_extension
classes = torch.classes.conform_extension
