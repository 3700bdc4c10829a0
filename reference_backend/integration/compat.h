// What differs between the supported PyTorch versions.
#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/headeronly/version.h>

#define OPENREG_HAS_STREAM_NATIVE_HANDLE (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 11)
#define OPENREG_HAS_GRAPHS (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 12)
#define OPENREG_HAS_WAIT_STREAM (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 16)

// A libtorch built for XPU has one more pointer in each dispatch stub, and only a private macro says so.
// Include this file before any header that declares a stub.
#if __has_include(<c10/xpu/impl/xpu_cmake_macros.h>) && !defined(USE_XPU)
#define USE_XPU
#endif

namespace openreg::reference {

// From 2.16 an EventFlag is a set of bits, so timing may come together with others.
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 16
inline constexpr c10::EventFlag kTimingFlag = c10::EventFlag::TIMING;
constexpr bool asks_for_timing(c10::EventFlag flag) { return flag & kTimingFlag; }
#else
inline constexpr c10::EventFlag kTimingFlag = c10::EventFlag::BACKEND_DEFAULT;
constexpr bool asks_for_timing(c10::EventFlag flag) { return flag == kTimingFlag; }
#endif

}  // namespace openreg::reference
