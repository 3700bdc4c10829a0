#include "harness/worker/layout.h"
#include "harness/worker/probe.h"

namespace conform {
namespace {

const std::vector<int64_t> kSizes = {4, 5};

/// A copy of `host` on the side that the case's direction gives to the source or the destination.
at::Tensor place(Probe& probe, const at::Tensor& host, const char* direction_that_keeps_it_on_the_host) {
  return probe.text("direction") == direction_that_keeps_it_on_the_host ? host.clone() : probe.upload(host);
}

}  // namespace

CONFORM_PROBE(copy_round_trip) {
  // Two tensors live at once, so that a device with a single buffer cannot pass.
  const at::Tensor first = probe.host_values({7, 11}, probe.dtype());
  const at::Tensor second = probe.host_values({7, 11}, probe.dtype());
  const at::Tensor first_on_device = probe.upload(first.clone());
  const at::Tensor second_on_device = probe.upload(second.clone());
  probe.step("copying to the device and back");
  probe.expect_same(first_on_device, first, "the first tensor");
  probe.expect_same(second_on_device, second, "the second tensor");
}

// Compares the whole parent: a backend that ignores strides can read its own
// misplaced bytes back through the same view and appear correct.
CONFORM_PROBE(copy_into_view) {
  const Layout layout = layout_named(probe.text("view"), kSizes);
  const at::Tensor values = probe.host_values(kSizes, probe.dtype());
  const at::Tensor expected = probe.host_values(layout.parent_sizes, probe.dtype());
  const at::Tensor source = place(probe, values, "upload");
  const at::Tensor parent = place(probe, expected, "download");
  layout.view(expected).copy_(values);

  probe.step("copy_ into the view: " + layout.describe(), [&] { layout.view(parent).copy_(source); });
  probe.expect_same(parent, expected, "the destination's parent");
}

CONFORM_PROBE(copy_from_view) {
  const Layout layout = layout_named(probe.text("view"), kSizes);
  const at::Tensor values = probe.host_values(layout.parent_sizes, probe.dtype());
  const at::Tensor parent = place(probe, values, "upload");
  const at::Tensor destination = place(probe, probe.host_values(kSizes, probe.dtype()), "download");

  probe.step("copy_ from the view: " + layout.describe(), [&] { destination.copy_(layout.view(parent)); });
  probe.expect_same(destination, layout.view(values), "the destination");
  probe.expect_same(parent, values, "the source's parent");
}

}  // namespace conform
