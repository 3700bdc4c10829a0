#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/quantize_per_tensor.h>

#include "harness/numerics/dtypes.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using Sizes = std::vector<int64_t>;

void expect_usable(Probe& probe, const at::Tensor& tensor) {
  const at::Tensor host = probe.host_values(tensor.sizes(), tensor.scalar_type());
  probe.step("writing and reading it", [&] { tensor.copy_(host); });
  probe.expect_same(tensor, host, "the tensor");
}

at::Tensor quantize(const at::Tensor& tensor) { return at::quantize_per_tensor(tensor, 0.25, 3, at::kQInt8); }

}  // namespace

CONFORM_PROBE(empty_has_shape) {
  for (const Sizes& sizes : std::vector<Sizes>{{3, 4}, {}, {0}, {2, 0, 3}, {1, 1, 1}}) {
    probe.step(c10::str("empty of sizes ", at::IntArrayRef(sizes)));
    const at::Tensor tensor = at::empty(sizes, probe.options());
    probe.expect_on(tensor, probe.device(), "the tensor");
    probe.expect(tensor.key_set().highestBackendKey() == c10::toBackendComponent(device_under_test().key),
                 "it dispatches to the backend");
    probe.expect_equal(tensor.sizes(), at::IntArrayRef(sizes), "its shape");
    probe.expect(tensor.is_contiguous(), "it is contiguous");
    expect_usable(probe, tensor);
  }
}

CONFORM_PROBE(empty_has_memory_format) {
  const bool volume = probe.text("format") == "channels_last_3d";
  const at::MemoryFormat format = volume ? at::MemoryFormat::ChannelsLast3d : at::MemoryFormat::ChannelsLast;
  const Sizes sizes = volume ? Sizes{2, 3, 4, 5, 2} : Sizes{2, 3, 4, 5};
  const at::Tensor host = at::empty(sizes, at::kFloat, format);
  const at::Tensor tensor = probe.step("empty", [&] { return at::empty(sizes, probe.options(), format); });
  probe.expect_equal(tensor.strides(), host.strides(), "its strides");
  probe.expect_equal(at::empty_like(tensor).strides(), host.strides(), "the strides of empty_like");
  expect_usable(probe, tensor);
}

CONFORM_PROBE(empty_strided_is_exact) {
  for (const auto& [sizes, strides] : std::vector<std::pair<Sizes, Sizes>>{
           {{3, 4}, {1, 3}}, {{3, 4}, {20, 2}}, {{2, 1, 3, 2}, {1, 4, 5, 17}}, {{0, 3}, {9, 2}}}) {
    probe.step(c10::str("empty_strided of sizes ", at::IntArrayRef(sizes), " and strides ",
                        at::IntArrayRef(strides)));
    const at::Tensor tensor = at::empty_strided(sizes, strides, probe.options());
    probe.expect_equal(tensor.strides(), at::IntArrayRef(strides), "its strides");
    if (probe.has("storage")) {
      const size_t needed = at::empty_strided(sizes, strides, at::kFloat).storage().nbytes();
      probe.expect(tensor.storage().nbytes() >= needed, c10::str("its storage has ", needed, " bytes"),
                   c10::str("it has ", tensor.storage().nbytes()));
    }
    expect_usable(probe, tensor);
  }
}

CONFORM_PROBE(storage_covers_dtype) {
  const at::Tensor tensor = at::empty({3, 1031}, probe.options(probe.dtype()));
  probe.expect(tensor.storage().nbytes() >= tensor.nbytes(),
               c10::str("the storage has ", tensor.nbytes(), " bytes"),
               c10::str("it has ", tensor.storage().nbytes()));
}

CONFORM_PROBE(bad_sizes_are_refused) {
  const Sizes sizes =
      probe.text("sizes") == "negative" ? Sizes{2, -3} : Sizes{int64_t{1} << 31, int64_t{1} << 31, 8};
  probe.expect_raises(c10::str("empty of sizes ", at::IntArrayRef(sizes)),
                      [&] { at::empty(sizes, probe.options()); });
  const at::Tensor tensor = at::empty({4}, probe.options());
  probe.expect_raises(c10::str("resize_ to ", at::IntArrayRef(sizes)), [&] { tensor.resize_(sizes); });
}

CONFORM_PROBE(has_quantization) {
  const at::Tensor real = probe.upload(probe.host_small({8}));
  at::Tensor quantized;
  probe.step("quantize_per_tensor");
  // A blanket fallback raises in other words when it cannot return a quantized tensor.
  if (const std::optional<Raised> raised = probe.attempt([&] { quantized = quantize(real); })) {
    probe.absent("quantize_per_tensor raises " + raised->text());
  }
  probe.expect(quantized.scalar_type() == at::kQInt8, "the result is qint8");
}

CONFORM_PROBE(quantization_is_right) {
  // Away from the ties of rounding, and beyond both ends of the range.
  const at::Tensor host = probe.host_small({4, 8}).sub_(6).mul_(8.05);
  const at::Tensor quantized =
      probe.step("quantize_per_tensor", [&] { return quantize(probe.upload(host)); });
  probe.expect_on(quantized, probe.device(), "the quantized tensor");
  probe.step("reading it back");
  if (probe.text("read") == "parameters") {
    probe.expect_equal(quantized.q_scale(), 0.25, "its scale");
    probe.expect_equal(quantized.q_zero_point(), 3, "its zero point");
  } else if (probe.text("read") == "int_repr") {
    probe.expect_same(quantized.int_repr(), quantize(host).int_repr(), "its integers");
  } else {
    probe.expect_same(quantized.dequantize(), quantize(host).dequantize(), "its real values");
  }
}

}  // namespace conform
