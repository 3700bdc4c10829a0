// Copies that are more than a move of bytes: casts, broadcasts and lazy bits.

#include <ATen/ops/_neg_view.h>
#include <ATen/ops/complex.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include "cases/copy/sides.h"
#include "harness/numerics/dtypes.h"
#include "harness/numerics/layout.h"

namespace conform {
namespace {

const std::vector<int64_t> kConvertedSizes = {4, 6};

/// The bits of a whole number that the dtype has room for.
int range_bits(at::ScalarType dtype) {
  if (at::isIntegralType(dtype, /*includeBool=*/false)) {
    return 8 * static_cast<int>(c10::elementSize(dtype)) - 2;
  }
  return dtype == at::kHalf ? 15 : 62;
}

/// Values whose cast has one right answer: within both ranges, and exact in float32 where the CPU goes by
/// way of that. They are as large and as fine as that allows, so a narrower detour shows.
at::Tensor castable(Probe& probe, at::ScalarType from, at::ScalarType to) {
  if (from == at::kBool) {
    return probe.host_values(kConvertedSizes, from);
  }
  if (to == at::kBool) {
    // 256 and a half are true, but their low byte is zero.
    return at::tensor({0.0, 0.5, 256.0, 1.0, 0.0, 64.0}, at::kDouble)
        .to(at::isFloatingType(from) ? from : at::kLong)
        .to(from)
        .repeat({4, 1});
  }
  const bool by_float32 = to == at::kHalf || to == at::kBFloat16;
  const int bits = std::min({range_bits(from), range_bits(to), by_float32 ? 23 : 52});
  const double lowest = from == at::kByte || to == at::kByte ? 0 : -1;
  at::Tensor values = at::empty(kConvertedSizes, at::kDouble).uniform_(lowest, 1, probe.generator());
  values[0].mul_(9);
  values.slice(0, 1).mul_(std::ldexp(1, bits));
  values = by_float32 ? values.to(at::kFloat).to(at::kDouble) : values;
  return (at::isComplexType(from) ? at::complex(values, values.flip(1)) : values).to(from);
}

void expect_cast(Probe& probe, at::ScalarType from, at::ScalarType to) {
  const Layout layout = layout_named(probe.text("view", "contiguous"), kConvertedSizes);
  const at::Tensor values = probe.host_values(layout.parent_sizes, from);
  layout.view(values).copy_(castable(probe, from, to));
  const at::Tensor expected = probe.host_values(layout.parent_sizes, to);
  const at::Tensor source = as_source(probe, values);
  const at::Tensor parent = as_destination(probe, expected);
  layout.view(expected).copy_(layout.view(values));
  probe.step("copy_ from " + dtype_name(from) + " to " + dtype_name(to));
  layout.view(parent).copy_(layout.view(source));
  probe.expect_same(parent, expected, "the destination");
  probe.expect_same(source, values, "the source");
}

at::Tensor lazy(Probe& probe, const at::Tensor& tensor) {
  return probe.text("bit") == "conjugate" ? tensor.conj() : at::_neg_view(tensor);
}

}  // namespace

CONFORM_PROBE(copy_casts) {
  const at::ScalarType from = probe.dtype();
  for (const char* name : {"float32", "int64", "bool", "float64", "float16", "bfloat16", "int32", "int16",
                           "int8", "uint8", "complex64", "complex128"}) {
    const at::ScalarType to = dtype_named(name);
    if (probe.has(name) && (at::isComplexType(to) || !at::isComplexType(from))) {
      expect_cast(probe, from, to);
    }
  }
}

CONFORM_PROBE(copy_casts_views) {
  expect_cast(probe, at::kLong, at::kFloat);
  expect_cast(probe, at::kFloat, at::kLong);
}

// A device may refuse a dtype that it does not support, even on the host's side. It may not pretend.
CONFORM_PROBE(copy_host_dtype) {
  const at::Tensor values = probe.host_small(kConvertedSizes);
  const at::Tensor on_device = probe.upload(values);
  const at::Tensor host = at::empty(kConvertedSizes, probe.dtype("host_dtype")).fill_(99);
  probe.step("downloading into it");
  if (!probe.attempt([&] { host.copy_(on_device); })) {
    probe.expect_same(host, values.to(host.scalar_type()), "the host tensor");
  }
  probe.step("uploading from it");
  const bool refused = probe.attempt([&] { on_device.copy_(host.fill_(7)); }).has_value();
  probe.expect_same(on_device, refused ? values : values.clone().fill_(7), "the device tensor");
}

CONFORM_PROBE(copy_broadcasts) {
  for (const std::vector<int64_t>& sizes : std::vector<std::vector<int64_t>>{{6}, {4, 1}, {1, 1}, {}}) {
    const at::Tensor values = probe.host_small(sizes, probe.dtype());
    const at::Tensor expected = probe.host_values(kConvertedSizes);
    const at::Tensor destination = as_destination(probe, expected);
    // The front of a larger tensor, so that a backend that reads too much reads memory that is there.
    const at::Tensor roomy = probe.host_small({48}, probe.dtype());
    roomy.slice(0, 0, values.numel()).copy_(values.flatten());
    const at::Tensor source = as_source(probe, roomy).slice(0, 0, values.numel()).view(sizes);
    probe.step(c10::str("copy_ from ", at::IntArrayRef(sizes), " to [4, 6]"),
               [&] { destination.copy_(source); });
    probe.expect_same(destination, expected.copy_(values), "the destination");
  }
}

CONFORM_PROBE(copy_refuses_shapes) {
  const at::Tensor host = probe.host_values({16});
  const at::Tensor source = as_source(probe, probe.host_values({16}));
  const at::Tensor parent = as_destination(probe, host);
  probe.expect_raises("copying 6 elements into 2",
                      [&] { parent.slice(0, 0, 2).copy_(source.slice(0, 0, 6)); });
  probe.expect_raises("copying 2 elements into 6",
                      [&] { parent.slice(0, 0, 6).copy_(source.slice(0, 0, 2)); });
  probe.expect_raises("copying [2, 8] into [8, 2]", [&] { parent.view({8, 2}).copy_(source.view({2, 8})); });
  probe.expect_same(parent, host, "the destination's parent");
}

CONFORM_PROBE(copy_overlapping) {
  const at::Tensor host = probe.host_values({64});
  const at::Tensor tensor = probe.upload(host);
  probe.step("copying a tensor onto itself", [&] { tensor.copy_(tensor.view({64})); });
  probe.expect_same(tensor, host, "the tensor");
  probe.step("copying a tensor one place along");
  if (!probe.attempt([&] { tensor.slice(0, 1).copy_(tensor.slice(0, 0, -1)); })) {
    host.slice(0, 1).copy_(host.slice(0, 0, -1).clone());
  }
  probe.expect_same(tensor, host, "the tensor, shifted or left as it was,");
}

CONFORM_PROBE(copy_lazy_source) {
  const at::Tensor values = probe.host_values(kConvertedSizes, probe.dtype());
  const at::Tensor source = as_source(probe, values);
  const at::Tensor destination = as_destination(probe, probe.host_values(kConvertedSizes, probe.dtype()));
  probe.step("copy_ from the lazy view", [&] { destination.copy_(lazy(probe, source)); });
  probe.expect_same(destination, lazy(probe, values), "the destination");
  probe.expect_same(source, values, "the source's memory");
}

CONFORM_PROBE(copy_lazy_destination) {
  const at::Tensor values = probe.host_values(kConvertedSizes, probe.dtype());
  const at::Tensor source = as_source(probe, values);
  const at::Tensor destination = as_destination(probe, probe.host_values(kConvertedSizes, probe.dtype()));
  probe.step("copy_ into the lazy view", [&] { lazy(probe, destination).copy_(source); });
  probe.expect_same(destination, lazy(probe, values), "the destination's memory");
  probe.step("copy_ between two lazy views", [&] { lazy(probe, destination).copy_(lazy(probe, source)); });
  probe.expect_same(destination, values, "the destination's memory");
}

CONFORM_PROBE(copy_lazy_strided_view) {
  const bool is_source = probe.text("side") == "source";
  const Layout layout = layout_named("stepped", kConvertedSizes);
  const auto view = [&](const at::Tensor& parent) { return lazy(probe, layout.view(parent)); };
  const auto copy = [&](const at::Tensor& to, const at::Tensor& from) {
    is_source ? to.copy_(view(from)) : view(to).copy_(from);
  };
  const at::ScalarType dtype = probe.dtype();
  const at::Tensor values = probe.host_values(is_source ? layout.parent_sizes : kConvertedSizes, dtype);
  const at::Tensor expected = probe.host_values(is_source ? kConvertedSizes : layout.parent_sizes, dtype);
  const at::Tensor source = as_source(probe, values);
  const at::Tensor destination = as_destination(probe, expected);
  copy(expected, values);
  probe.step(c10::str("copy_ ", is_source ? "from" : "into", " the lazy view"),
             [&] { copy(destination, source); });
  probe.expect_same(destination, expected, "the destination's memory");
}

CONFORM_PROBE(lazy_bit_resolves) {
  const at::Tensor host = probe.host_small(kConvertedSizes).to(probe.dtype());
  if (host.is_complex()) {
    host.mul_(c10::complex<double>(1, 2));
  }
  const at::Tensor view = lazy(probe, probe.upload(host));
  const at::Tensor expected = lazy(probe, host);
  const at::Tensor resolved = probe.step("resolving", [&] { return view.resolve_conj().resolve_neg(); });
  probe.expect(!resolved.is_conj() && !resolved.is_neg(), "the resolved tensor has no lazy bit");
  probe.expect_same(resolved, expected, "the resolved tensor");
  probe.step("item");
  probe.expect_equal(view[1][2].item().toComplexDouble(), expected[1][2].item().toComplexDouble(),
                     "an element");
  probe.step("adding the view to itself");
  probe.expect_same(view.add(view), expected.add(expected), "the sum");
}

}  // namespace conform
