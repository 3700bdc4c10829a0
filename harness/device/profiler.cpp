// Apart from device.cpp, since it is compiled with Kineto's headers.

#include <torch/csrc/profiler/stubs/base.h>

#include "harness/device/device.h"

#ifdef USE_KINETO
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#endif

namespace conform {

bool DeviceUnderTest::has_profiler_stubs() const {
  return !is_built_in() && torch::profiler::impl::privateuse1Stubs()->enabled();
}

bool DeviceUnderTest::has_profiler_plugin() const {
#ifdef USE_KINETO
  return !is_built_in() && torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().hasFactory();
#else
  return false;
#endif
}

}  // namespace conform
