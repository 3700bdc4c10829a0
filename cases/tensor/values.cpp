// The few operators that every program leans on.

#include <ATen/ops/add.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>
#include <ATen/ops/index.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/mul.h>

#include "harness/probe/probe.h"
#include "harness/probe/threads.h"

namespace conform {

CONFORM_PROBE(fill_is_exact) {
  const at::ScalarType dtype = probe.dtype();
  const at::Scalar value = dtype == at::kBool   ? at::Scalar(true)
                           : dtype == at::kLong ? at::Scalar((int64_t{1} << 53) + 1)
                                                : probe.host_values({}, dtype).item();
  const at::Tensor tensor = at::empty({5, 7}, probe.options(dtype));
  probe.step("fill_", [&] { tensor.fill_(value); });
  probe.expect_same(tensor, at::full({5, 7}, value, dtype), "the filled tensor");

  const at::Tensor host = probe.host_values({5, 7}, dtype);
  tensor.copy_(host);
  probe.step("fill_ of a column, and zero_ of a row", [&] {
    for (const at::Tensor& whole : {host, tensor}) {
      whole.select(1, 2).fill_(value);
      whole.select(0, 3).zero_();
    }
  });
  probe.expect_same(tensor, host, "the parent");
}

CONFORM_PROBE(item_is_exact) {
  const at::Tensor host = probe.host_values({8}, probe.dtype());
  const at::Tensor tensor = probe.upload(host);
  const at::Tensor read = at::empty_like(host);
  for (int64_t index = 0; index < 8; ++index) {
    probe.step(c10::str("item of element ", index), [&] { read[index].fill_(tensor[index].item()); });
  }
  probe.expect_same(read, host, "the items");
}

CONFORM_PROBE(comparison_reaches_host) {
  const at::Tensor tensor = at::empty({6, 9}, probe.options());
  probe.step("fill_", [&] { tensor.fill_(3); });
  probe.step("eq, all and item");
  probe.expect_equal(tensor.eq(3).all().item<bool>(), true, "whether all equal the fill value");
  tensor[5][8].fill_(4);
  probe.expect_equal(tensor.eq(3).all().item<bool>(), false, "the same after the last has changed");
}

CONFORM_PROBE(scalar_operands) {
  const at::Tensor host = probe.host_small({3, 5});
  const at::Tensor tensor = probe.upload(host);
  for (const int64_t number : {2, 5}) {
    const at::Tensor scalar = at::full({}, number, probe.text("scalar") == "device" ? at::kFloat : at::kLong);
    probe.step(c10::str("adding ", number));
    const at::Tensor sum = probe.text("scalar") == "number"
                               ? tensor.add(number)
                               : tensor.add(probe.text("scalar") == "host" ? scalar : probe.upload(scalar));
    // A kernel that is still queued must not read the host scalar any more.
    scalar.fill_(-100);
    probe.expect_on(sum, probe.device(), "the sum");
    probe.expect_same(sum, host.add(number), "the sum");
  }
}

CONFORM_PROBE(size_depends_on_data) {
  const at::Tensor host = probe.host_small({4, 6});
  const at::Tensor tensor = probe.upload(host);
  for (const int64_t threshold : {5, 0, 12}) {
    probe.step(c10::str("masked_select of the values above ", threshold));
    probe.expect_same(tensor.masked_select(tensor.gt(threshold)), host.masked_select(host.gt(threshold)),
                      "the selection");
  }
}

CONFORM_PROBE(operators_take_no_elements) {
  const at::Tensor none = at::empty({0, 3}, probe.options());
  at::Tensor out = at::empty({0}, probe.options());
  probe.step("mul of empty tensors into an empty out=", [&] { at::mul_out(out, none, none); });
  probe.expect_same(out, at::empty({0, 3}), "the product");
  probe.step("eq of empty tensors");
  probe.expect_same(none.eq(none), at::empty({0, 3}, at::kBool), "the comparison");
}

CONFORM_PROBE(out_dtype_is_checked) {
  const at::Tensor matrix = probe.upload(probe.host_small({3, 3}));
  at::Tensor out = at::empty({3, 3}, probe.options());
  probe.step("mm into float32", [&] { at::mm_out(out, matrix, matrix); });
  out = at::empty({3, 3}, probe.options(at::kLong));
  probe.expect_raises("mm into int64", [&] { at::mm_out(out, matrix, matrix); });
  probe.expect_raises("add of float32 into int64", [&] { at::add_out(out, matrix, matrix); });
}

// The error may come with the download. A fresh worker, since some devices stay in error afterwards.
CONFORM_PROBE(index_is_checked) {
  const at::Tensor tensor = probe.upload(probe.host_values({64})).slice(0, 30, 34);
  const auto take = [&](int64_t position) {
    const at::Tensor index = probe.upload(at::full({1}, position, at::kLong));
    probe.read_back(at::index(tensor, c10::List<std::optional<at::Tensor>>({index})));
  };
  probe.step("indexing within the tensor", [&] { take(-4); });
  probe.expect_raises("indexing outside it", [&] { take(probe.text("side") == "above" ? 4 : -5); });
}

CONFORM_PROBE(threads_keep_their_results) {
  constexpr int kThreads = 4;
  const at::Tensor hosts = probe.host_small({kThreads, 100, 32});
  const at::Tensor inputs = probe.upload(hosts);
  const at::Tensor results = probe.upload(hosts);
  probe.step("adding on one thread", [&] { probe.read_back(inputs.add(inputs)); });
  probe.step("adding into out= of one shape on four threads");
  on_threads(kThreads, [&](int thread) {
    for (int64_t round = 0; round < hosts.size(1); ++round) {
      at::Tensor out = results[thread][round];
      at::add_out(out, inputs[thread][round], inputs[thread][round]);
    }
    // The thread's current stream need not be the reader's.
    (void)results[thread].cpu();
  });
  probe.expect_same(results, hosts.add(hosts), "the results");
}

}  // namespace conform
