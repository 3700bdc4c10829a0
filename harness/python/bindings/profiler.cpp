// What a backend has registered with the profiler, which Python cannot ask.

#include <torch/csrc/profiler/stubs/base.h>

#include "harness/python/bindings/python_runtime.h"

#ifdef USE_KINETO
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#endif

namespace conform {

void bind_profiler(pybind11::module_& module) {
  module.def("has_profiler_stubs", [] { return torch::profiler::impl::privateuse1Stubs()->enabled(); });
  module.def("has_profiler_plugin", [] {
#ifdef USE_KINETO
    return torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().hasFactory();
#else
    return false;
#endif
  });
}

}  // namespace conform
