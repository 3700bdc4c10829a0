"""The Python side of openreg-conform. Importing it imports no PyTorch; probes use openreg_conform.probes."""
