#include <ATen/DLConvertor.h>

#include "harness/numerics/layout.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

at::Tensor exchange(Probe& probe, const at::Tensor& tensor) {
  return probe.step("exporting and importing", [&] { return at::fromDLPack(at::toDLPack(tensor)); });
}

}  // namespace

CONFORM_PROBE(dlpack_struct_fields) {
  const Layout layout = layout_named(probe.text("view"), {3, 5});
  const at::Tensor view = layout.view(probe.upload(probe.host_values(layout.parent_sizes)));
  probe.step("exporting " + layout.describe());
  const auto release = [](DLManagedTensor* managed) { managed->deleter(managed); };
  const std::unique_ptr<DLManagedTensor, decltype(release)> managed(at::toDLPack(view), release);

  const DLTensor& exported = managed->dl_tensor;
  probe.expect_equal(static_cast<int>(exported.device.device_type), int{kDLExtDev}, "the device type");
  probe.expect_equal(std::max(exported.device.device_id, 0), int{probe.device().index()}, "the device index");
  probe.expect_equal(at::IntArrayRef(exported.shape, exported.ndim), view.sizes(), "the shape");
  probe.expect_equal(at::IntArrayRef(exported.strides, exported.ndim), view.strides(), "the strides");
  const void* address = static_cast<const char*>(exported.data) + exported.byte_offset;
  probe.expect_equal(address, view.const_data_ptr(), "data plus byte_offset");
}

CONFORM_PROBE(dlpack_round_trip) {
  const Layout layout = layout_named(probe.text("view"), {3, 5});
  const at::Tensor host = probe.host_values(layout.parent_sizes);
  const at::Tensor imported = exchange(probe, layout.view(probe.upload(host)));
  probe.expect_on(imported, probe.device(), "the imported tensor");
  probe.expect_same(imported, layout.view(host), "the imported tensor");
}

CONFORM_PROBE(dlpack_outlives_the_exporter) {
  const at::Tensor host = probe.host_values({128});
  const at::Tensor imported = exchange(probe, probe.upload(host));
  probe.step("allocating again after the exporter has gone");
  const at::Tensor successor = probe.upload(probe.host_values({128}));
  probe.expect_same(imported, host, "the imported tensor");
}

CONFORM_PROBE(dlpack_write_through) {
  const Layout layout = layout_named("offset", {3, 5});
  const at::Tensor expected = probe.host_values(layout.parent_sizes);
  const at::Tensor parent = probe.upload(expected);
  const at::Tensor imported = exchange(probe, layout.view(parent));
  const at::Tensor update = probe.host_values({3, 5});
  layout.view(expected).copy_(update);
  probe.step("writing to the imported tensor", [&] { imported.copy_(update); });
  probe.expect_same(parent, expected, "the exported tensor's parent");
}

}  // namespace conform
