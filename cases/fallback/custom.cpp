// Operators that have a CPU kernel alone, so that every call on the device really reaches the fallback.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "harness/probe/compare_with_cpu.h"

namespace conform {
namespace {

using at::Tensor;
using OptionalTensors = c10::List<std::optional<Tensor>>;

Tensor product(const Tensor& left, const Tensor& right) { return left.mul(right); }

Tensors negate_each(at::TensorList tensors) {
  Tensors results;
  for (const Tensor& tensor : tensors) {
    results.push_back(tensor.neg());
  }
  return results;
}

Tensor add_by_position(const Tensor& self, const OptionalTensors& terms) {
  Tensor total = self.clone();
  for (size_t i = 0; i < terms.size(); ++i) {
    if (const std::optional<Tensor> term = terms[i]; term && term->defined()) {
      total.add_(*term, static_cast<int64_t>(i) + 1);
    }
  }
  return total;
}

Tensor accumulate(const Tensor& self, const std::optional<Tensor>& total) {
  if (total && total->defined()) {
    total->add_(self);
  }
  return self.neg();
}

std::tuple<Tensor, Tensor, int64_t> mixed_results(const Tensor& self) {
  return {Tensor(), self.neg(), self.numel()};
}

Tensor first_row(const Tensor& self) { return self.select(0, 0); }

torch::Library* define_operators() {
  auto* library =
      new torch::Library(torch::Library::DEF, "conform_cpu_only", std::nullopt, __FILE__, __LINE__);
  const auto define = [&](const char* schema, auto* kernel) {
    library->def(schema, torch::dispatch(c10::DispatchKey::CPU, kernel));
  };
  define("product(Tensor left, Tensor right) -> Tensor", product);
  define("negate_each(Tensor[] tensors) -> Tensor[]", negate_each);
  define("add_by_position(Tensor self, Tensor?[] terms) -> Tensor", add_by_position);
  define("accumulate(Tensor self, Tensor(a!)? total) -> Tensor", accumulate);
  define("mixed_results(Tensor self) -> (Tensor, Tensor, int)", mixed_results);
  define("first_row(Tensor(a) self) -> Tensor(a)", first_row);
  return library;
}

torch::jit::Stack call(const std::string& name, torch::jit::Stack stack) {
  [[maybe_unused]] static const torch::Library* const library = define_operators();
  c10::Dispatcher::singleton().findSchemaOrThrow(("conform_cpu_only::" + name).c_str(), "").callBoxed(stack);
  return stack;
}

Tensor call_for_tensor(const std::string& name, torch::jit::Stack stack) {
  return call(name, std::move(stack)).at(0).toTensor();
}

}  // namespace

// A fallback may exist only to refuse, or serve a list of operators, in words of its own.
CONFORM_PROBE(has_custom_fallback) {
  const Tensor host = probe.host_small({3, 4});
  const Tensor input = probe.upload(host);
  Tensor result;
  probe.step("an operator with a CPU kernel alone");
  if (const auto raised = probe.attempt([&] { result = call_for_tensor("product", {input, input}); })) {
    probe.absent("the fallback refuses an operator outside ATen: " + raised->text());
  }
  probe.expect_on(result, probe.device(), "the result");
  probe.expect_same(result, host.mul(host), "the result");
}

CONFORM_PROBE(custom_list_to_list) {
  const Tensors inputs = {probe.host_values({3}), probe.host_small({2, 2}, at::kLong), probe.host_values({})};
  expect_like_cpu(probe, "an operator from Tensor[] to Tensor[]", inputs,
                  [](const Tensors& x) { return call("negate_each", {x}).at(0).toTensorVector(); });
}

CONFORM_PROBE(custom_optional_list) {
  const Tensors inputs = {probe.host_small({5}), probe.host_small({5}), probe.host_small({5})};
  expect_like_cpu(probe, "an operator with gaps in a Tensor?[]", inputs, [](const Tensors& x) {
    return Tensors{call_for_tensor("add_by_position",
                                   {x[0], OptionalTensors({std::nullopt, x[1], std::nullopt, x[2]})})};
  });
}

CONFORM_PROBE(custom_mutable_optional) {
  expect_like_cpu(probe, "an operator whose Tensor(a!)? is absent, then present",
                  {probe.host_small({5}), probe.host_small({5})}, [](const Tensors& x) {
                    return Tensors{call_for_tensor("accumulate", {x[0], c10::IValue()}),
                                   call_for_tensor("accumulate", {x[0], x[1]})};
                  });
}

CONFORM_PROBE(custom_mixed_results) {
  expect_like_cpu(probe, "an operator that returns an undefined tensor, a tensor and an integer",
                  {probe.host_values({5})}, [&](const Tensors& x) {
                    const torch::jit::Stack results = call("mixed_results", {x[0]});
                    probe.expect(results.at(0).isNone() || !results.at(0).toTensor().defined(),
                                 "the first result is undefined");
                    probe.expect_equal(results.at(2).toInt(), 5, "the integer");
                    return Tensors{results.at(1).toTensor()};
                  });
}

CONFORM_PROBE(custom_host_scalar_first) {
  const Tensor scalar = probe.host_small({});
  expect_like_cpu(probe, "an operator whose first tensor is a 0-dim CPU one", {probe.host_small({5})},
                  [&](const Tensors& x) { return Tensors{call_for_tensor("product", {scalar, x[0]})}; });
}

CONFORM_PROBE(custom_view) {
  const Tensor expected = probe.host_values({3, 4});
  const Tensor base = probe.upload(expected);
  Tensor row;
  probe.step("a view operator with a CPU kernel alone");
  if (!probe.attempt([&] { row = call_for_tensor("first_row", {base}); })) {
    const Tensor update = probe.host_values({4});
    expected[0].copy_(update);
    probe.step("writing through its result", [&] { row.copy_(update); });
  }
  probe.expect_same(base, expected, "the base");
}

}  // namespace conform
