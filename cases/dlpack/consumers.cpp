// Memory that arrives through DLPack, which the backend's allocator has not handed to that tensor.

#include <ATen/DLConvertor.h>

#include <atomic>

#include "harness/numerics/layout.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;

/// Imports a struct that owns nothing, as a consumer of the C exchange API gets it.
Tensor import_borrowed(const DLTensor& description) {
  auto* managed = new DLManagedTensor{description, nullptr, [](DLManagedTensor* self) { delete self; }};
  return at::fromDLPack(managed);
}

Tensor through_non_owning_export(const Tensor& tensor) {
  DLTensor description{.device = {kDLCPU, 0}};
  at::toDLPackNonOwning(tensor, &description);
  return import_borrowed(description);
}

}  // namespace

CONFORM_PROBE(dlpack_versioned) {
  const Layout layout = layout_named(probe.text("view", "offset"), {3, 5});
  const Tensor host = probe.host_values(layout.parent_sizes, probe.dtype());
  const Tensor view = layout.view(probe.upload(host));
  probe.step("exporting and importing a versioned struct");
  const Tensor imported = at::fromDLPackVersioned(at::toDLPackVersioned(view));
  probe.expect_on(imported, probe.device(), "the imported tensor");
  probe.expect_equal(imported.const_data_ptr(), view.const_data_ptr(), "its address");
  probe.expect_same(imported, layout.view(host), "the imported tensor");
}

CONFORM_PROBE(dlpack_non_owning) {
  const Layout layout = layout_named(probe.text("view"), {3, 5});
  const Tensor host = probe.host_values(layout.parent_sizes);
  if (!through_non_owning_export(layout.view(host)).equal(layout.view(host))) {
    probe.skip(SkipKind::torch_version, "this PyTorch's non-owning export loses offsets on the CPU too");
  }
  const Tensor view = layout.view(probe.upload(host));
  probe.step("importing the non-owning export of " + layout.describe());
  probe.expect_same(through_non_owning_export(view), layout.view(host), "the imported tensor");
}

CONFORM_PROBE(dlpack_in_kernels) {
  const Layout layout = layout_named("offset", {3, 5});
  const Tensor host = probe.host_small(layout.parent_sizes);
  const Tensor parent = probe.upload(host);
  const Tensor imported = at::fromDLPack(at::toDLPack(layout.view(parent)));
  const Tensor expected = layout.view(host);
  probe.step("multiplying an imported tensor by itself");
  probe.expect_same(imported.mul(imported), expected.mul(expected), "the product");
  probe.step("adding to it in place", [&] { imported.add_(probe.upload(expected)); });
  expected.mul_(2);
  probe.expect_same(parent, host, "the exported tensor's parent");
}

CONFORM_PROBE(dlpack_releases_the_exporter) {
  const Tensor host = probe.host_values({64});
  const Tensor exporter = probe.upload(host);
  // Shared, since a faulty backend may call the deleter long after this probe.
  const auto releases = std::make_shared<std::atomic<int>>(0);
  {
    DLManagedTensor* managed = at::toDLPack(exporter);
    const Tensor imported = at::fromDLPack(managed, [=](void* /*data*/) {
      if (++*releases == 1) {
        managed->deleter(managed);
      }
    });
    probe.expect_same(imported, host, "the imported tensor");
    probe.expect_equal(releases->load(), 0, "the number of releases while it lives");
    probe.step("dropping the imported tensor");
  }
  const Tensor successor = probe.upload(probe.host_values({64}));
  probe.expect_same(exporter, host, "the exported tensor");
  probe.expect_equal(releases->load(), 1, "the number of releases");
}

CONFORM_PROBE(dlpack_record_stream) {
  const Tensor host = probe.host_values({64});
  const Tensor exporter = probe.upload(host);
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  probe.step("record_stream on a tensor of the allocator's", [&] { exporter.record_stream(stream); });
  const Tensor imported = at::fromDLPack(at::toDLPack(exporter.slice(0, 8)));
  probe.step("record_stream on an imported tensor", [&] { imported.record_stream(stream); });
  probe.expect_same(imported, host.slice(0, 8), "the imported tensor");
}

}  // namespace conform
