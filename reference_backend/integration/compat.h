// What differs between the supported PyTorch versions.
#pragma once

#include <torch/headeronly/version.h>

#define OPENREG_HAS_STREAM_NATIVE_HANDLE (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 13)
