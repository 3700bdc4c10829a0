#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

const at::AcceleratorHooksInterface& hooks() { return device_under_test().hooks(); }

}  // namespace

CONFORM_PROBE(is_the_accelerator) {
  probe.expect(at::accelerator::getAccelerator() == device_type(), "the device is the accelerator");
  probe.step("at::accelerator::deviceCount");
  probe.expect_equal(int{at::accelerator::deviceCount()}, probe.backend().info().device_count,
                     "the count of devices, asked again,");
}

CONFORM_PROBE(hooks_report_availability) {
  probe.step("isBuilt");
  probe.expect_equal(hooks().isBuilt(), true, "isBuilt()");
  probe.step("isAvailable");
  probe.expect_equal(hooks().isAvailable(), true, "isAvailable()");
}

CONFORM_PROBE(hooks_agree_with_guard) {
  if (hooks().deviceCount() == 0) {
    probe.skip(SkipKind::not_applicable, "the hooks leave devices to the guard");
  }
  probe.expect_equal(int{hooks().deviceCount()}, int{probe.guard().deviceCount()}, "the hooks' device count");
  const int current = std::max<int>(probe.guard().getDevice().index(), 0);
  int found = current;
  probe.step("getCurrentDevice");
  probe.is_implemented([&] { found = int{hooks().getCurrentDevice()}; });
  probe.expect_equal(found, current, "the hooks' current device");
  probe.step("exchangeDevice");
  if (probe.is_implemented([&] { found = int{hooks().exchangeDevice(probe.device().index())}; })) {
    probe.expect_equal(found, current, "the index that it returns");
    probe.expect(same_device(probe.guard().getDevice(), probe.device()), "the guard sees the new device");
  }
}

CONFORM_PROBE(primary_context_after_use) {
  probe.read_back(probe.upload(probe.host_values({4})));
  probe.step("hasPrimaryContext");
  probe.expect_equal(hooks().hasPrimaryContext(probe.device().index()), true,
                     "hasPrimaryContext of a device in use");
}

}  // namespace conform
