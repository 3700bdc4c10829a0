// Which device a tensor lands on, and which is current afterwards.

#include <ATen/Context.h>
#include <ATen/ops/add.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

/// Eight numbers on `device`, made in the way that the case names.
at::Tensor make(Probe& probe, c10::Device device) {
  const std::string factory = probe.text("factory");
  const at::TensorOptions options = at::dtype(at::kFloat).device(device);
  const at::Tensor host = at::arange(8, at::kFloat);
  probe.step(factory + " on " + device.str());
  if (factory == "empty") {
    return at::empty({8}, options).copy_(host);
  }
  if (factory == "empty_strided") {
    return at::empty_strided({8}, {1}, options).copy_(host);
  }
  return factory == "to" ? host.to(device) : at::arange(8, options);
}

c10::Device missing_device(const Probe& probe) {
  return {device_type(), static_cast<c10::DeviceIndex>(std::min(probe.guard().deviceCount() + 5, 127))};
}

at::Tensor operate(const std::string& operation, const at::Tensor& input) {
  if (operation == "clone") {
    return input.clone();
  }
  if (operation == "cast") {
    return input.to(at::kLong);
  }
  if (operation == "add") {
    return input.add(input);
  }
  if (operation == "scalar_first") {
    return at::full({}, 5.0F).lt(input);
  }
  return input.cumsum(0);
}

}  // namespace

CONFORM_PROBE(factory_honours_index) {
  const at::Tensor made = make(probe, probe.device());
  probe.expect_on(made, probe.device(), "the tensor");
  probe.expect_same(made, at::arange(8, at::kFloat), "the tensor");
  if (probe.has("storage")) {
    probe.expect(same_device(made.storage().device(), probe.device()), "its storage is on that device too",
                 "its storage is on " + made.storage().device().str());
  }
}

CONFORM_PROBE(no_index_means_current) {
  probe.expect_on(make(probe, device_type()), probe.device(), "the tensor");
}

CONFORM_PROBE(tensor_reports_index) {
  const c10::Device found = make(probe, device_type()).device();
  probe.expect(found.has_index(), "the tensor's device has an index", "it is " + found.str());
}

CONFORM_PROBE(result_follows_input) {
  const at::Tensor host = probe.host_small({8});
  const at::Tensor input = probe.upload(host);
  const at::Tensor result =
      probe.step(probe.text("operation"), [&] { return operate(probe.text("operation"), input); });
  probe.expect_on(result, probe.device(), "the result");
  probe.expect_same(result, operate(probe.text("operation"), host), "the result");
}

CONFORM_PROBE(operators_keep_device) {
  const c10::Device current = probe.guard().getDevice();
  const auto expect_kept = [&](const std::string& after) {
    probe.expect_equal(probe.guard().getDevice(), current, "the current device after " + after);
  };
  const at::Tensor input = probe.upload(probe.host_small({8}));
  expect_kept("an upload");
  probe.read_back(input);
  expect_kept("a download");
  const std::map<std::string, std::function<void()>> others = {
      {"a copy to the current device", [&] { (void)input.to(current); }},
      {"a copy from the current device", [&] { input.copy_(probe.upload(probe.host_small({8}), current)); }},
      {"item", [&] { input[0].item(); }},
      {"fill_", [&] { input.fill_(2); }},
      {"an add that raises", [&] { (void)input.add(input.slice(0, 0, 3)); }},
      {"a copy that raises", [&] { input.slice(0, 0, 3).copy_(input.slice(0, 3)); }},
      {"a factory that raises", [&] { at::empty({-1}, probe.options()); }}};
  for (const auto& [name, action] : others) {
    probe.step(name);
    probe.attempt(action);
    expect_kept(name);
  }
  for (const char* name : {"clone", "cast", "add", "cumsum"}) {
    probe.step(name);
    probe.attempt([&] { operate(name, input); });
    expect_kept(name);
  }
}

CONFORM_PROBE(missing_device_is_refused) {
  if (probe.flag("one_device") != (probe.guard().deviceCount() == 1)) {
    probe.skip(SkipKind::not_applicable, "this case is for another count of devices");
  }
  make(probe, probe.device());
  const c10::Device missing = missing_device(probe);
  probe.expect_raises("a tensor on " + missing.str(), [&] { probe.read_back(make(probe, missing)); });
}

CONFORM_PROBE(missing_device_is_survived) {
  const auto& guard = probe.guard();
  const c10::Device missing = missing_device(probe);
  const std::map<std::string, std::function<void()>> calls = {
      {"getStream", [&] { guard.getStream(missing); }},
      {"getNewStream", [&] { guard.getNewStream(missing); }},
      {"synchronizeDevice", [&] { guard.synchronizeDevice(missing.index()); }},
      {"defaultGenerator", [&] { at::globalContext().defaultGenerator(missing); }},
      {"setDevice", [&] { guard.setDevice(missing); }}};
  for (const auto& [name, call] : calls) {
    probe.step(name + " for " + missing.str());
    probe.attempt(call);
  }
  probe.step("using a real device again", [&] { guard.setDevice(probe.device()); });
  const at::Tensor host = probe.host_values({8});
  probe.expect_same(probe.upload(host), host, "a tensor on a real device");
}

CONFORM_PROBE(mixed_devices_are_refused) {
  const at::Tensor host = probe.host_small({8});
  const at::Tensor input = probe.upload(host);
  const at::Tensor stranger =
      probe.text("other") == "host" ? host.clone() : probe.upload(host, probe.other_device());
  probe.step("adding on one device", [&] { return input.add(input); });
  probe.expect_raises("adding a tensor of " + stranger.device().str(), [&] { (void)input.add(stranger); });
  at::Tensor out = stranger;
  probe.expect_raises("adding into a tensor of " + out.device().str(),
                      [&] { at::add_out(out, input, input); });
}

CONFORM_PROBE(has_device_from_pointer) {
  const at::Tensor tensor = probe.upload(probe.host_values({8}));
  std::optional<c10::Device> found;
  probe.step("getDeviceFromPtr");
  if (!probe.is_implemented(
          [&] { found = device_under_test().hooks().getDeviceFromPtr(tensor.data_ptr()); })) {
    probe.absent("getDeviceFromPtr is not implemented");
  }
  probe.expect_equal(found->type(), device_type(), "the pointer's device type");
}

CONFORM_PROBE(from_blob_finds_device) {
  const at::Tensor host = probe.host_values({8});
  const at::Tensor owner = probe.upload(host);
  probe.step("from_blob over a device tensor's memory");
  const at::Tensor borrowed = at::from_blob(owner.data_ptr(), {8}, probe.options());
  probe.expect_on(borrowed, probe.device(), "the borrowing tensor");
  probe.expect_same(borrowed, host, "the borrowing tensor");
}

}  // namespace conform
