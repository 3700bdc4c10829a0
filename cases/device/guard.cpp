#include <c10/core/DeviceGuard.h>

#include "harness/probe/probe.h"
#include "harness/probe/threads.h"

namespace conform {

CONFORM_PROBE(set_device) {
  for (const c10::Device& device : {probe.other_device(), probe.device()}) {
    probe.step("setDevice(" + device.str() + ")", [&] { probe.guard().setDevice(device); });
    probe.expect_equal(probe.guard().getDevice(), device, "the current device");
  }
}

CONFORM_PROBE(exchange_device) {
  probe.step("exchangeDevice");
  probe.expect_equal(probe.guard().exchangeDevice(probe.other_device()), probe.device(),
                     "the device that it returns");
  probe.expect_equal(probe.guard().getDevice(), probe.other_device(), "the current device");
  probe.expect_equal(probe.guard().exchangeDevice(probe.other_device()), probe.other_device(),
                     "what an exchange for the current device returns");
}

CONFORM_PROBE(unchecked_set_device) {
  for (const c10::Device& device : {probe.other_device(), probe.device()}) {
    probe.step("uncheckedSetDevice(" + device.str() + ")", [&] { probe.guard().uncheckedSetDevice(device); });
    probe.expect_equal(probe.guard().getDevice(), device, "the current device");
  }
}

CONFORM_PROBE(device_per_thread) {
  const auto& guard = probe.guard();
  const c10::Device other = probe.other_device();
  probe.step("setting another device on another thread");
  const c10::Device there = on_new_thread([&] {
    guard.setDevice(other);
    return guard.getDevice();
  });
  probe.expect_equal(there, other, "that thread's device");
  probe.expect_equal(guard.getDevice(), probe.device(), "this thread's device");
}

CONFORM_PROBE(queries_keep_device) {
  const auto& guard = probe.guard();
  const c10::Device device = probe.device();
  const std::map<std::string, std::function<void()>> queries = {
      {"getStream", [&] { guard.getStream(device); }},
      {"getDefaultStream", [&] { guard.getDefaultStream(device); }},
      {"getNewStream", [&] { guard.getNewStream(device); }},
      {"queryStream", [&] { guard.queryStream(guard.getStream(device)); }},
      {"synchronizeStream", [&] { guard.synchronizeStream(guard.getStream(device)); }},
      {"synchronizeDevice", [&] { guard.synchronizeDevice(device.index()); }},
      {"getDeviceCapability", [&] { guard.getDeviceCapability(device); }}};
  for (const auto& [name, query] : queries) {
    probe.step(name + " for " + device.str());
    probe.is_implemented(query);
    probe.expect_equal(guard.getDevice(), probe.other_device(), "the current device");
  }
}

CONFORM_PROBE(has_dtype_report) {
  c10::DeviceCapability report;
  probe.step("getDeviceCapability");
  if (!probe.is_implemented([&] { report = probe.guard().getDeviceCapability(probe.device()); })) {
    probe.absent("getDeviceCapability is not implemented");
  }
  const uint64_t bits = report.capability_data.capability_bits;
  if (bits == c10::DeviceCapability().capability_data.capability_bits) {
    probe.absent("getDeviceCapability returns the default, which claims every dtype");
  }
  probe.expect((bits >> static_cast<int>(at::kFloat) & 1U) != 0, "the report includes float32");
}

CONFORM_PROBE(reported_dtypes_are_held) {
  const uint64_t bits = probe.guard().getDeviceCapability(probe.device()).capability_data.capability_bits;
  for (const auto& [name, dtype] :
       std::map<std::string, at::ScalarType>{{"float64", at::kDouble},
                                             {"float32", at::kFloat},
                                             {"float16", at::kHalf},
                                             {"bfloat16", at::kBFloat16},
                                             {"int64", at::kLong},
                                             {"complex64", at::kComplexFloat},
                                             {"complex128", at::kComplexDouble}}) {
    const bool reported = (bits >> static_cast<int>(dtype) & 1U) != 0;
    probe.expect(!reported || probe.has(name), "the device supports " + name + ", as it reports",
                 "it does not");
  }
}

}  // namespace conform
