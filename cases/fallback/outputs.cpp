// Where results go. The operators are ones that backends serve by a stub (abs) or leave to the fallback.

#include <ATen/ops/abs.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/maximum.h>
#include <ATen/ops/sort.h>
#include <ATen/ops/triu_indices.h>
#include <ATen/record_function.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/ScopeExit.h>

#include "harness/device/device.h"
#include "harness/numerics/layout.h"
#include "harness/probe/compare_with_cpu.h"
#include "harness/probe/threads.h"

namespace conform {
namespace {

using at::Tensor;
using WriteOut = Tensor (*)(Tensor out, const Tensor& input);

WriteOut out_operator(const Probe& probe) {
  return chosen<WriteOut>(
      probe, "op",
      {{"abs", [](Tensor out, const Tensor& input) -> Tensor { return at::abs_out(out, input); }},
       {"cumsum", [](Tensor out, const Tensor& input) -> Tensor { return at::cumsum_out(out, input, 1); }}});
}

thread_local int device_additions = 0;

std::unique_ptr<at::ObserverContext> count_device_addition(const at::RecordFunction& call) {
  const std::string_view name = call.name();
  if ((name == "aten::add" || name == "aten::add_") &&
      call.inputs().front().toTensor().device().type() == device_type()) {
    ++device_additions;
  }
  return nullptr;
}

}  // namespace

CONFORM_PROBE(addition_on_the_device) {
  expect_like_cpu(
      probe, "x + y and x + 2y", {probe.host_small({3, 4}), probe.host_small({3, 4})},
      [](const Tensors& x) { return Tensors{x[0].add(x[1]), x[0].add(x[1], 2)}; }, Tolerance::elementwise);
}

CONFORM_PROBE(moves_add_nothing) {
  const auto callback = at::addThreadLocalCallback(at::RecordFunctionCallback(count_device_addition)
                                                       .needsInputs(true)
                                                       .scopes({at::RecordScope::FUNCTION}));
  const auto removal = c10::make_scope_exit([&] { at::removeCallback(callback); });
  const Tensor host = probe.host_values({3, 4});
  device_additions = 0;
  probe.step("allocating, moving to and from the device, and adding on the CPU");
  const Tensor moved = host.to(probe.device());
  probe.expect_same(moved.cpu().add(host), host.add(host), "the sum on the CPU");
  probe.expect_equal(device_additions, 0, "the number of additions on the device");
  probe.step("adding on the device", [&] { return moved.add(moved); });
  probe.expect(device_additions > 0, "an addition on the device shows in a trace");
}

CONFORM_PROBE(fallback_reads_views) {
  const Layout layout = layout_named(probe.text("view"), {2, 3, 5});
  const auto compute = chosen<Tensors (*)(const Tensor&)>(
      probe, "op",
      {{"abs", [](const Tensor& x) { return Tensors{x.abs()}; }},
       {"cumsum", [](const Tensor& x) { return Tensors{x.cumsum(1)}; }},
       {"topk", [](const Tensor& x) { return Tensors{std::get<0>(x.topk(2))}; }}});
  expect_like_cpu(probe, probe.text("op") + " of " + layout.describe(),
                  {probe.host_values(layout.parent_sizes)},
                  [&](const Tensors& x) { return compute(layout.view(x[0])); });
}

CONFORM_PROBE(fallback_strided_out) {
  const Layout layout = layout_named(probe.text("view"), {2, 3, 4});
  const WriteOut write = out_operator(probe);
  expect_like_cpu(probe, "out= into " + layout.describe(),
                  {probe.host_values(layout.parent_sizes), probe.host_values({2, 3, 4})},
                  [&](const Tensors& x) {
                    const Tensor out = layout.view(x[0]);
                    const std::vector<int64_t> strides = out.strides().vec();
                    probe.expect(write(out, x[1]).is_same(out), "the operator returns its out= tensor");
                    probe.expect_equal(out.strides(), at::IntArrayRef(strides), "the strides of out");
                    return Tensors{};
                  });
}

CONFORM_PROBE(fallback_in_place_view) {
  const Layout layout = layout_named(probe.text("view"), {2, 3});
  expect_like_cpu(probe, "addcdiv_ and addcmul_ on " + layout.describe(),
                  {probe.host_small(layout.parent_sizes), probe.host_small({2, 3}), probe.host_small({2, 3})},
                  [&](const Tensors& x) {
                    return Tensors{layout.view(x[0]).addcdiv_(x[1], x[2], 2).addcmul_(x[1], x[2], 3)};
                  });
}

CONFORM_PROBE(fallback_resizes_out) {
  const WriteOut write = out_operator(probe);
  expect_like_cpu(probe, "out= of another shape", {probe.host_values({2, 2, 3})}, [&](const Tensors& x) {
    const Tensor out = at::empty(probe.sizes(), x[0].options());
    write(out, x[0]);
    return Tensors{out};
  });
}

// The view becomes contiguous where it starts, and overwrites its parent's first twelve elements.
CONFORM_PROBE(fallback_resizes_strided_out) {
  const WriteOut write = out_operator(probe);
  expect_like_cpu(probe, "out= into a stepped view of another shape",
                  {probe.host_values({2, 2, 6}), probe.host_values({2, 2, 3})},
                  [&](const Tensors& x) { return Tensors{write(x[0].slice(2, 0, 6, 3), x[1])}; });
}

CONFORM_PROBE(fallback_out_is_an_input) {
  expect_like_cpu(probe, "addmm with out= its own bias",
                  {probe.host_small({3, 5}), probe.host_small({3, 4}), probe.host_small({4, 5})},
                  [](const Tensors& x) {
                    Tensor bias = x[0];
                    return Tensors{at::addmm_out(bias, bias, x[1], x[2], /*beta=*/2)};
                  });
}

CONFORM_PROBE(fallback_two_outputs) {
  // Distinct in each row, so that the indices are determined.
  const Tensor keys = probe.host_normal({3, 7}, at::kDouble).argsort(int64_t{1}).to(at::kFloat);
  expect_like_cpu(probe, "sort, with and without out=", {keys}, [](const Tensors& x) {
    Tensor values = at::empty({3, 7}, x[0].options());
    Tensor indices = at::empty({3, 7}, x[0].options().dtype(at::kLong));
    at::sort_out(values, indices, x[0], 1, /*descending=*/true);
    const auto [ascending, order] = x[0].sort(1);
    return Tensors{values, indices, ascending, order};
  });
}

CONFORM_PROBE(fallback_optional_tensors) {
  const Tensors inputs = {probe.host_values({4, 8}), probe.host_small({8}).neg(), probe.host_small({8})};
  expect_like_cpu(probe, "clamp with either bound and with both", inputs, [](const Tensors& x) {
    const std::optional<Tensor> none;
    return Tensors{x[0].clamp(x[1], none), x[0].clamp(none, x[2]), x[0].clamp(x[1], x[2])};
  });
}

CONFORM_PROBE(fallback_index_put) {
  const Tensors inputs = {probe.host_small({3, 12}), probe.host_small({16}, at::kLong),
                          probe.host_small({3, 16})};
  expect_like_cpu(probe, "index_put_ at [:, columns], accumulating", inputs, [](const Tensors& x) {
    return Tensors{x[0].index_put_(c10::List<std::optional<Tensor>>({std::nullopt, x[1]}), x[2], true)};
  });
}

CONFORM_PROBE(fallback_result_device) {
  const c10::Device current = probe.guard().getDevice();
  expect_like_cpu(probe, "tril, and triu_indices", {probe.host_small({4, 4})}, [](const Tensors& x) {
    return Tensors{x[0].tril(), x[0].nonzero(), at::triu_indices(3, 3, 0, x[0].options().dtype(at::kLong))};
  });
  probe.expect_equal(probe.guard().getDevice(), current, "the current device");
}

CONFORM_PROBE(fallback_follows_queued_work) {
  const Tensor written = probe.host_small({8, 8});
  const Tensor fresh = probe.upload(written);
  const Tensor slot = probe.upload(written.neg());
  probe.read_back(slot);
  const c10::StreamGuard on_side_stream(probe.guard().getNewStream(probe.device()));
  hold_up_current_stream(probe);
  slot.copy_(fresh);
  probe.step("cumsum behind a copy on a side stream");
  probe.expect_same(slot.cumsum(0), written.cumsum(0), "the result");
}

CONFORM_PROBE(fallback_on_threads) {
  constexpr int kThreads = 4;
  const Tensor host = probe.host_small({kThreads, 40, 16});
  const Tensor inputs = probe.upload(host);
  const Tensor results = probe.upload(host);
  probe.step("cumsum on one thread", [&] { probe.read_back(inputs.cumsum(2)); });
  probe.step("cumsum into out= of one shape on four threads");
  on_threads(kThreads, [&](int thread) {
    for (int64_t round = 0; round < host.size(1); ++round) {
      Tensor out = results[thread][round];
      at::cumsum_out(out, inputs[thread][round], 0);
    }
    // The thread's current stream need not be the reader's.
    (void)results[thread].cpu();
  });
  probe.expect_same(results, host.cumsum(2), "the results");
}

CONFORM_PROBE(fallback_checks_arguments) {
  const Tensor matrix = probe.upload(probe.host_small({3, 3}));
  const Tensor mask = probe.upload(probe.host_values({3, 3}, at::kBool));
  const auto addmm_into = [&](at::TensorOptions options) {
    Tensor out = at::empty({3, 3}, options);
    return at::addmm_out(out, matrix, matrix, matrix);
  };
  const auto call = chosen<std::function<Tensor(bool)>>(
      probe, "mistake",
      {{"out_dtype", [&](bool valid) { return addmm_into(probe.options(valid ? at::kFloat : at::kLong)); }},
       {"host_out", [&](bool valid) { return addmm_into(valid ? probe.options() : at::TensorOptions()); }},
       {"value_shape",
        [&](bool valid) {
          return matrix.masked_fill(mask, valid ? matrix[0][0] : matrix[0].slice(0, 0, 1));
        }},
       {"index", [&](bool valid) {
          return matrix.index_select(0, probe.upload(at::full({1}, valid ? 2 : 3, at::kLong)));
        }}});
  probe.step("the valid call", [&] { probe.read_back(call(true)); });
  probe.expect_raises("the call with a wrong " + probe.text("mistake"),
                      [&] { probe.read_back(call(false)); });
}

}  // namespace conform
