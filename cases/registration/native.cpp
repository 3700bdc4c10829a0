#include <ATen/core/dispatch/Dispatcher.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

bool has_kernel(const std::string& name) {
  const c10::OperatorHandle handle = c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "");
  return handle.hasKernelForDispatchKey(c10::DispatchKey::PrivateUse1);
}

}  // namespace

CONFORM_PROBE(guard_type) { probe.expect_equal(probe.guard().type(), device_type(), "the guard's type"); }

CONFORM_PROBE(own_name) {
  const std::string name = c10::get_privateuse1_backend();
  probe.expect(name != "privateuseone", "the device has a name of its own", "it is still 'privateuseone'");
  const c10::Device parsed = probe.step("parsing '" + name + ":0'", [&] { return c10::Device(name + ":0"); });
  probe.expect_equal(parsed, c10::Device(c10::kPrivateUse1, 0), "the parsed device");
}

CONFORM_PROBE(minimal_kernel) {
  const std::string name = "aten::" + probe.text("operator");
  // A backend that takes over copy_ itself never reaches _copy_from.
  const bool replaced = name == "aten::_copy_from" && has_kernel("aten::copy_");
  probe.expect(has_kernel(name) || replaced, name + " has a PrivateUse1 kernel", name + " has none");
}

}  // namespace conform
