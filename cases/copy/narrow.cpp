// Casts from and to the types that have few operators of their own: float8, and the wider unsigned integers.

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include "harness/numerics/dtypes.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;

/// For 32 and 64 bits, each power of two with its neighbours, and random bits.
Tensor every_value(Probe& probe, at::ScalarType dtype) {
  const size_t bytes = c10::elementSize(dtype);
  if (bytes <= 2) {
    return at::arange(int64_t{1} << (8 * bytes)).to(bytes == 1 ? at::kChar : at::kShort).view(dtype);
  }
  const Tensor powers = at::tensor(int64_t{1}).bitwise_left_shift(at::arange(64));
  const Tensor random = at::empty({4096}, at::kLong).random_(INT64_MIN, std::nullopt, probe.generator());
  return at::cat({powers - 1, powers, powers + 1, -powers, random})
      .to(bytes == 4 ? at::kInt : at::kLong)
      .view(dtype);
}

/// The finite values of a float8, the points half way between them, and the float32 on either side of those.
Tensor roundings_in(const Tensor& values) {
  const Tensor sorted = std::get<0>(values.masked_select(values.isfinite()).sort());
  const Tensor halves = (sorted.slice(0, 1) / 2) + (sorted.slice(0, 0, -1) / 2);
  return at::cat({sorted, halves, halves.nextafter(halves * 0), halves.nextafter(halves * 2), values});
}

Tensor sources_for(Probe& probe, at::ScalarType narrow, at::ScalarType wide) {
  const Tensor all = every_value(probe, narrow);
  if (!at::isFloatingType(narrow)) {
    // A cast of a float that is out of range is undefined.
    const Tensor exact = all.to(at::kDouble);
    const Tensor rounded = exact.to(wide);
    return !at::isFloatingType(wide)
               ? all.to(wide)
               : rounded.masked_select(rounded.to(at::kDouble) < std::exp2(8 * c10::elementSize(narrow)));
  }
  const Tensor values = all.to(at::kFloat);
  const double largest = values.nan_to_num(0, 0, 0).max().item<double>();
  const Tensor sources = wide == at::kFloat ? roundings_in(values) : every_value(probe, wide);
  const Tensor is_beyond = sources.to(at::kDouble).abs() > largest;
  if (probe.text("values") != "out_of_range") {
    return sources.masked_select(is_beyond.logical_not());
  }
  const Tensor factors = at::tensor({1.01, 1.05, 1.2, 2.0, 1e30, -1.01, -1.2, -1e30}, at::kDouble);
  return at::cat({sources.masked_select(is_beyond), (factors * largest).to(wide)});
}

/// A NaN may have any bits. Every other value has one right result, with its sign.
void expect_narrow_cast(Probe& probe, const Tensor& host, at::ScalarType to) {
  const std::string cast = "the cast from " + dtype_name(host.scalar_type()) + " to " + dtype_name(to);
  const Tensor source = probe.upload(host);
  probe.step(cast);
  const Tensor found = probe.read_back(source.to(to));
  const auto canonical = [&](const Tensor& tensor) {
    const Tensor wide = tensor.to(at::isFloatingType(to) ? at::kDouble : at::kLong);
    return wide.is_floating_point() ? wide.masked_fill(wide.isnan(), std::nan("")) : wide;
  };
  probe.expect_equal(dtype_name(found.scalar_type()), dtype_name(to), "the dtype");
  probe.expect_same(canonical(found), canonical(host.to(to)), cast);
}

}  // namespace

CONFORM_PROBE(narrow_casts) {
  const at::ScalarType narrow = probe.dtype("narrow");
  const Tensor all = every_value(probe, narrow);
  if (const std::optional<Raised> raised = probe.attempt([&] {
        TORCH_CHECK(probe.upload(all).scalar_type() == narrow, "the device gives it another dtype");
      })) {
    probe.unsupported("the device does not support " + dtype_name(narrow) + ": " + raised->message);
  }
  const bool is_float = at::isFloatingType(narrow);
  bool has_any = false;
  for (const at::ScalarType wide : is_float ? std::vector{at::kFloat, at::kBFloat16, at::kHalf}
                                            : std::vector{at::kLong, at::kFloat, at::kInt}) {
    const bool widens = probe.text("values") == "widened";
    const Tensor host = widens ? all : sources_for(probe, narrow, wide);
    // A device may hold a type that it does not convert to and from every other.
    if (probe.has(dtype_name(wide)) && host.numel() > 0 &&
        probe.is_implemented([&] { probe.upload(host).to(widens ? wide : narrow); })) {
      expect_narrow_cast(probe, host, widens ? wide : narrow);
      has_any = true;
    }
  }
  if (!has_any) {
    probe.unsupported("the device does not convert " + dtype_name(narrow));
  }
}

}  // namespace conform
