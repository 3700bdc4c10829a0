#include <ATen/ops/add.h>
#include <ATen/ops/view_as_complex.h>
#include <ATen/ops/view_as_real.h>

#include "harness/numerics/layout.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;
using View = std::function<Tensor(const Tensor&)>;

/// Each takes a [4, 6, 2] tensor.
View view_named(const std::string& name) {
  return std::map<std::string, View>{
      {"as_strided", [](const Tensor& base) { return base.as_strided({3, 2}, {7, 2}, 5); }},
      {"view", [](const Tensor& base) { return base[1].view({3, -1}); }},
      {"reshape", [](const Tensor& base) { return base.slice(1, 0, 4).reshape({-1, 8}); }},
      {"select", [](const Tensor& base) { return base.select(1, 4); }},
      {"slice", [](const Tensor& base) { return base.slice(1, 1, 6, 2); }},
      {"permute", [](const Tensor& base) { return base.permute({2, 0, 1}); }},
      {"diagonal", [](const Tensor& base) { return base.diagonal(1); }},
      {"unsqueeze", [](const Tensor& base) { return base[2].unsqueeze(1); }},
      {"unbind", [](const Tensor& base) { return base.unbind(0)[3]; }},
      {"split", [](const Tensor& base) { return base.split_with_sizes({1, 3, 2}, 1)[1]; }},
      {"detach", [](const Tensor& base) { return base[1].detach(); }},
      {"unfold", [](const Tensor& base) { return base.unfold(1, 2, 3); }},
      {"view_dtype", [](const Tensor& base) { return base[1].view(at::kInt); }},
      {"view_as_complex", [](const Tensor& base) { return at::view_as_complex(base[1]); }},
      {"view_as_real", [](const Tensor& base) { return at::view_as_real(base[1]); }},
  }
      .at(name);
}

}  // namespace

CONFORM_PROBE(view_aliases) {
  const View view = view_named(probe.text("operator"));
  const at::ScalarType dtype = probe.text("operator") == "view_as_real" ? at::kComplexFloat : at::kFloat;
  const Tensor host = probe.host_values({4, 6, 2}, dtype);
  const Tensor base = probe.upload(host);
  const Tensor expected = view(host);
  const Tensor found = probe.step(probe.text("operator"), [&] { return view(base); });
  probe.expect_same(found, expected, "the view");

  const Tensor update = view(probe.host_values({4, 6, 2}, dtype)).clone();
  expected.copy_(update);
  probe.step("writing through the view", [&] { found.copy_(update); });
  probe.expect_same(base, host, "the base");
  host.copy_(probe.host_values({4, 6, 2}, dtype));
  probe.step("writing to the base", [&] { base.copy_(host); });
  probe.expect_same(found, expected, "the view");
}

CONFORM_PROBE(as_strided_offsets) {
  const Tensor host = probe.host_values({12});
  const Tensor tail = probe.upload(host).slice(0, 4);
  probe.step("as_strided with no offset");
  probe.expect_same(tail.as_strided({3}, {2}), host.as_strided({3}, {2}, 4), "the view");
  for (const int64_t offset : {0, 2}) {
    probe.step(c10::str("as_strided of a slice, with offset ", offset));
    probe.expect_same(tail.as_strided({3}, {2}, offset), host.as_strided({3}, {2}, offset), "the view");
  }
}

CONFORM_PROBE(as_strided_is_bounded) {
  const Tensor tensor = probe.upload(probe.host_values({4}));
  // Past the storage, which a backend may have padded.
  const auto room = static_cast<int64_t>(tensor.storage().nbytes() / tensor.element_size());
  probe.step("as_strided within the storage", [&] { return tensor.as_strided({2}, {3}); });
  probe.expect_raises("as_strided with too many elements",
                      [&] { (void)tensor.as_strided({room + 96}, {1}); });
  probe.expect_raises("as_strided with too large an offset",
                      [&] { (void)tensor.as_strided({2}, {1}, room); });
}

CONFORM_PROBE(impossible_view_is_refused) {
  const Tensor host = probe.host_values({4, 6});
  const Tensor tensor = probe.upload(host);
  probe.expect_raises("a view with another count of elements", [&] { (void)tensor.view({5, 5}); });
  Tensor flat;
  probe.step("a flat view of a transposed tensor");
  if (!probe.attempt([&] { flat = tensor.t().view({24}); })) {
    probe.expect_same(flat, host.t().reshape({24}), "the view, since it was not refused,");
  }
}

CONFORM_PROBE(expand_repeats) {
  const Tensor host = probe.host_values({3, 1});
  const Tensor base = probe.upload(host);
  const Tensor expanded = probe.step("expand", [&] { return base.expand({2, 3, 4}); });
  probe.expect_same(expanded, host.expand({2, 3, 4}), "the expanded tensor");
  if (probe.has("storage")) {
    probe.expect_equal(expanded.stride(2), 0, "the stride of the expanded dimension");
    probe.expect_equal(expanded.const_data_ptr(), base.const_data_ptr(), "its data_ptr");
  }
}

CONFORM_PROBE(view_outlives_base) {
  const Tensor host = probe.host_values({4, 64});
  // Below autograd, whose record of the view would keep the base alive.
  const c10::InferenceMode no_autograd;
  const Tensor view = probe.upload(host)[2];
  probe.step("allocating again after the base has gone");
  const Tensor successor = probe.upload(probe.host_values({4, 64}));
  probe.expect_same(view, host[2], "the view");
}

CONFORM_PROBE(kernel_reads_view) {
  const Layout layout = layout_named(probe.text("view"), {4, 4});
  const Tensor host = probe.host_small(layout.parent_sizes);
  const Tensor other = probe.host_small({4, 4});
  const Tensor view = layout.view(probe.upload(host));
  probe.step("add, with the view on each side: " + layout.describe());
  probe.expect_same(view.add(probe.upload(other)), layout.view(host).add(other), "view + tensor");
  probe.expect_same(probe.upload(other).add(view), layout.view(host).add(other), "tensor + view");
  probe.step("mm of the view: " + layout.describe());
  probe.expect_same(view.mm(view), layout.view(host).mm(layout.view(host)), "the product");
}

CONFORM_PROBE(kernel_writes_view) {
  const Layout layout = layout_named(probe.text("view"), {4, 4});
  const Tensor host = probe.host_small(layout.parent_sizes);
  const Tensor other = probe.host_small({4, 4});
  const Tensor parent = probe.upload(host);
  const auto update = [&](const Tensor& whole, const Tensor& operand) {
    Tensor view = layout.view(whole);
    if (probe.text("form") == "in_place") {
      view.add_(10).mul_(operand);
    } else {
      at::add_out(view, operand, operand);
    }
  };
  update(host, other);
  probe.step("writing to " + layout.describe(), [&] { update(parent, probe.upload(other)); });
  probe.expect_same(parent, host, "the parent");
}

}  // namespace conform
