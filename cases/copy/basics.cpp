#include <ATen/ops/tensor.h>

#include "cases/copy/sides.h"
#include "harness/numerics/layout.h"

namespace conform {
namespace {

const std::vector<int64_t> kSizes = {4, 5};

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
  const at::Tensor source = as_source(probe, values);
  const at::Tensor parent = as_destination(probe, expected);
  layout.view(expected).copy_(values);

  probe.step("copy_ into the view: " + layout.describe(), [&] { layout.view(parent).copy_(source); });
  probe.expect_same(parent, expected, "the destination's parent");
}

CONFORM_PROBE(copy_from_view) {
  const Layout layout = layout_named(probe.text("view"), kSizes);
  const at::Tensor values = probe.host_values(layout.parent_sizes, probe.dtype());
  const at::Tensor parent = as_source(probe, values);
  const at::Tensor destination = as_destination(probe, probe.host_values(kSizes, probe.dtype()));

  probe.step("copy_ from the view: " + layout.describe(), [&] { destination.copy_(layout.view(parent)); });
  probe.expect_same(destination, layout.view(values), "the destination");
  probe.expect_same(parent, values, "the source's parent");
}

// Lengths either side of the widths that transfers are padded or split at.
CONFORM_PROBE(copy_any_length) {
  for (const int64_t length : {1, 3, 31, 65, 513, 4099, 65537, (1 << 22) + 3}) {
    // Random numbers are slow to make, so a long tensor repeats a prime number of them.
    const at::Tensor pattern =
        probe.host_values({std::min<int64_t>(length + 16, 4093)}, at::kChar).to(probe.dtype());
    const at::Tensor values = pattern.repeat((length + 16) / pattern.numel() + 2);
    const at::Tensor expected = values.slice(0, 0, length + 16).clone();
    const at::Tensor source = as_source(probe, values.slice(0, 1, 1 + length));
    const at::Tensor parent = as_destination(probe, expected);
    expected.slice(0, 0, length).copy_(values.slice(0, 1, 1 + length));
    probe.step(c10::str("copying ", length, " elements"), [&] { parent.slice(0, 0, length).copy_(source); });
    probe.expect_same(parent, expected, "the destination and the 16 elements after it");
  }
}

CONFORM_PROBE(copy_special_values) {
  const double infinity = std::numeric_limits<double>::infinity();
  const at::Tensor host =
      at::tensor({-0.0, infinity, -infinity, std::nan(""), 65504.0, 6e-8, 1e-40, 3e38, 1e300, 1e-310},
                 at::kDouble)
          .to(probe.dtype());
  probe.step("copying to the device, on it, and back");
  probe.expect_same(probe.upload(host).clone(), host, "the values");
}

CONFORM_PROBE(copy_between_views) {
  const std::vector<int64_t> sizes = {2, 3, 4};
  const Layout to = layout_named(probe.text("view"), sizes);
  for (const char* name :
       {"offset", "column_slice", "stepped", "transposed", "transposed_slice", "channels_last"}) {
    const Layout from = layout_named(name, sizes);
    const at::Tensor values = probe.host_values(from.parent_sizes);
    const at::Tensor expected = probe.host_values(to.parent_sizes);
    const at::Tensor source = as_source(probe, values);
    const at::Tensor parent = as_destination(probe, expected);
    to.view(expected).copy_(from.view(values));
    probe.step("copy_ from " + from.describe() + " to " + to.describe());
    to.view(parent).copy_(from.view(source));
    probe.expect_same(parent, expected, "the destination's parent");
    probe.expect_same(source, values, "the source's parent");
  }
}

// Shows a plan or a kernel that is cached by shape alone.
CONFORM_PROBE(copy_at_each_offset) {
  const at::Tensor values = probe.host_values({4, 6});
  const at::Tensor expected = probe.host_values({4, 6});
  const at::Tensor source = as_source(probe, values);
  const at::Tensor parent = as_destination(probe, expected);
  for (const int64_t row : {1, 0, 3}) {
    expected[row].copy_(values[3 - row]);
    probe.step(c10::str("copying row ", 3 - row, " to row ", row),
               [&] { parent[row].copy_(source[3 - row]); });
    probe.expect_same(parent, expected, "the destination's parent");
  }
}

CONFORM_PROBE(copy_odd_geometry) {
  using View = std::function<at::Tensor(const at::Tensor&)>;
  const View view =
      std::map<std::string, View>{
          {"no_dimensions", [](const at::Tensor& flat) { return flat[5]; }},
          {"no_elements", [](const at::Tensor& flat) { return flat.as_strided({2, 0, 3}, {6, 3, 1}, 4); }},
          {"arbitrary_unit_strides",
           [](const at::Tensor& flat) { return flat.as_strided({1, 3, 2, 1, 2}, {77, 1, 6, 50, 3}); }},
          {"seven_dimensions",
           [](const at::Tensor& flat) {
             return flat.view({2, 2, 2, 2, 2, 2, 2}).permute({6, 0, 5, 1, 4, 2, 3});
           }},
      }
          .at(probe.text("geometry"));
  const at::Tensor values = probe.host_values({128});
  const at::Tensor packed = probe.host_values(view(values).sizes());
  const at::Tensor destination = as_destination(probe, packed);
  probe.step("copy_ from the view", [&] { destination.copy_(view(as_source(probe, values))); });
  probe.expect_same(destination, view(values), "the destination");

  const at::Tensor parent = as_destination(probe, values);
  view(values).copy_(packed);
  probe.step("copy_ into the view", [&] { view(parent).copy_(as_source(probe, packed)); });
  probe.expect_same(parent, values, "the destination's parent");
}

CONFORM_PROBE(clone_is_independent) {
  const Layout layout = layout_named(probe.text("view"), kSizes);
  const at::Tensor host = probe.host_values(layout.parent_sizes);
  const at::Tensor parent = probe.upload(host);
  const at::Tensor clone = probe.step("clone", [&] { return layout.view(parent).clone(); });
  probe.expect_same(clone, layout.view(host), "the clone");
  probe.step("overwriting the clone", [&] { clone.copy_(probe.host_values(kSizes)); });
  probe.expect_same(parent, host, "the original");
}

CONFORM_PROBE(move_keeps_strides) {
  const Layout layout = layout_named(probe.text("view"), {2, 3, 4, 5});
  const at::Tensor host = layout.view(probe.host_values(layout.parent_sizes));
  const at::Tensor moved = probe.step("moving to the device", [&] { return host.to(probe.device()); });
  probe.expect_same(moved, host, "the moved tensor");
  const at::Tensor back = probe.step("moving back", [&] { return moved.cpu(); });
  probe.expect_same(back, host, "the tensor that came back");
  probe.expect_equal(moved.strides(), host.strides(), "the moved tensor's strides");
  probe.expect_equal(back.strides(), host.strides(), "the strides after the round trip");
}

}  // namespace conform
