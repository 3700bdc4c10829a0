#pragma once

// All that differs between PyTorch versions in the harness's C++.

#include <torch/version.h>

#define CONFORM_TORCH_AT_LEAST(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))
