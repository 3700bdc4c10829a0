// The CPU's kernels have faults too, and those are not the vendor's.

#include <ATen/Context.h>
#include <ATen/ops/_embedding_bag_dense_backward.h>
#include <ATen/ops/_upsample_bilinear2d_aa.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>

#include "harness/operators/check/call_checker.h"

namespace conform {
namespace {

/// Whether a run changed a written argument's buffer outside that argument.
bool wrote_outside(const Call& call, const Observation& observation) {
  const std::vector<Slot> slots = call.slots();
  for (size_t index = 0; index < slots.size(); ++index) {
    const auto& [before, after] = observation.buffers[observation.arguments[index].buffer];
    if (!call.is_written(slots[index].argument) || !after.defined()) {
      continue;
    }
    if (after.sizes() != before.sizes()) {
      return true;
    }
    const at::Tensor restored = after.clone();
    view_like(restored, call.tensor(slots[index])).copy_(call.tensor(slots[index]));
    if (!same_bits(restored, before)) {
      return true;
    }
  }
  return false;
}

bool cpu_resizes_one_column() {
  static const bool is_right = [] {
    const at::Tensor row = at::tensor({6.0F, 2.0F}).view({1, 1, 1, 2});
    return at::_upsample_bilinear2d_aa(row.view({1, 1, 2, 1}), {4, 1}, /*align_corners=*/false)
        .mT()
        .allclose(at::_upsample_bilinear2d_aa(row, {1, 4}, /*align_corners=*/false));
  }();
  return is_right;
}

bool cpu_scales_bags_by_frequency() {
  static const bool is_right = [] {
    const auto whole = [](at::ArrayRef<int64_t> values) { return at::tensor(values); };
    // Each row that is used gets the mean of some ones.
    return at::_embedding_bag_dense_backward(at::ones({1, 1}), whole({0, 0, 0, 1}), whole({0, 0, 0, 0}),
                                             whole({4}), whole({0}), /*num_weights=*/2,
                                             /*scale_grad_by_freq=*/true, /*mode=*/0, std::nullopt)
        .allclose(at::ones({2, 1}));
  }();
  return is_right;
}

bool fits_normalized_shape(const Call& call) {
  const std::vector<int64_t> shape = call.named("normalized_shape").toIntVector();
  const at::IntArrayRef sizes = call.arguments.front().toTensor().sizes();
  const c10::IValue weight = call.named("weight");
  return sizes.size() >= shape.size() && sizes.slice(sizes.size() - shape.size()) == shape &&
         (weight.isNone() || weight.toTensor().sizes() == shape);
}

bool indexes_empty_dimension(const Call& call) {
  const c10::IValue self = call.named("self");
  const c10::IValue index = call.named("index");
  return !call.raises && self.isTensor() && index.isTensor() && call.named("dim").isInt() &&
         self.toTensor().numel() == 0 && index.toTensor().numel() > 0 &&
         self.toTensor().size(call.named("dim").toInt()) == 0;
}

}  // namespace

bool CallChecker::would_harm_cpu(const Call& call) const {
  // The least length at which it was seen is 57.
  constexpr int64_t longest_safe = 48;
  if (policy_.cpu_wrong != "inner_batches" || !at::hasMKL() || call.arguments.empty()) {
    return false;
  }
  const at::Tensor input = call.arguments.front().toTensor();
  const std::vector<int64_t> sizes =
      call.named("s").isNone() ? std::vector<int64_t>() : call.named("s").toIntVector();
  std::vector<int64_t> dims;
  if (call.named("dim").isNone()) {
    for (int64_t dim = sizes.empty() ? -input.dim() : -std::ssize(sizes); dim < 0; ++dim) {
      dims.push_back(dim);
    }
  } else {
    dims = call.named("dim").toIntVector();
  }
  int64_t longest = sizes.empty() ? 0 : std::ranges::max(sizes);
  bool is_innermost_pair = dims.size() == 2 && input.is_contiguous();
  for (const int64_t given : dims) {
    const int64_t dim = given < 0 ? given + input.dim() : given;
    longest = std::max(longest, dim >= 0 && dim < input.dim() ? input.size(dim) : 0);
    is_innermost_pair = is_innermost_pair && dim >= input.dim() - 2;
  }
  return dims.size() > 1 && !is_innermost_pair && longest > longest_safe;
}

bool CallChecker::is_cpu_known_wrong(const Invocation& invocation, const Observation& cpu) const {
  if (policy_.cpu_wrong == "one_column") {
    const at::Tensor& result = cpu.results.front().value;
    return result.size(-1) == 1 && result.size(-2) > 1 && !cpu_resizes_one_column();
  }
  return policy_.cpu_wrong == "bag_frequencies" && !invocation.leaves.empty() &&
         invocation.call.named("scale_grad_by_freq") == true && !cpu_scales_bags_by_frequency();
}

std::optional<std::string> CallChecker::why_cpu_is_no_oracle(const Invocation& invocation,
                                                             const Observation& cpu) const {
  const bool pads_with_input = policy_.geometry == "padding" && invocation.call.named("mode") != "constant" &&
                               !op_.schema().name().ends_with("constant_pad_nd");
  if ((policy_.geometry == "convolution" || pads_with_input) && cpu.results.front().value.numel() == 0 &&
      invocation.call.arguments.front().toTensor().numel() > 0) {
    return "only the CPU takes padding that leaves no output";
  }
  if (is_cpu_known_wrong(invocation, cpu)) {
    return "this PyTorch's CPU kernel is wrong for such a call";
  }
  if (policy_.geometry == "layer_norm" && !fits_normalized_shape(invocation.call)) {
    return "only the CPU takes tensors that do not end in the normalized shape";
  }
  if (indexes_empty_dimension(invocation.call)) {
    return "only the CPU takes indices into a dimension of no elements";
  }
  return std::nullopt;
}

bool CallChecker::cpu_contradicts_itself(const Invocation& invocation, const Observation& cpu,
                                         const ResultCheck::Terms& terms) {
  const std::vector<Slot> slots = invocation.call.slots();
  const auto is_awkward = [&](const Slot& slot) {
    const at::Tensor tensor = invocation.call.tensor(slot);
    return !is_plain(tensor) || has_lazy_bit(tensor);
  };
  if (invocation.tiling) {
    constexpr int64_t most_elements = int64_t{1} << 24;
    const auto [period, length, pads] = *invocation.tiling;
    const int64_t periods = std::min(length / period, most_elements / invocation.call.largest());
    return !cpu_tiles(invocation, cpu, (periods * period) + (length % period));
  }
  if (cpu_forms_disagree(invocation, cpu, terms)) {
    return true;
  }
  const bool depends_on_layout = policy_.is_view || op_.schema().name().starts_with("aten::as_strided");
  if (depends_on_layout || std::ranges::none_of(slots, is_awkward)) {
    return false;
  }
  if (wrote_outside(invocation.call, cpu)) {
    return true;
  }
  Invocation plain = invocation;
  for (const Slot& slot : slots) {
    plain.call.replace(slot, packed(invocation.call.tensor(slot)));
  }
  const std::optional<Observation> second = on_cpu(plain);
  if (!second) {
    return false;
  }
  // Both ways, since each bound grows with the error of the result that it is built on.
  ResultCheck from_plain(plain, *second, terms, rerun_);
  ResultCheck from_awkward(invocation, cpu, terms, rerun_);
  return from_plain.check_results(cpu) || from_plain.check_gradients(cpu) ||
         from_awkward.check_results(*second) || from_awkward.check_gradients(*second);
}

bool CallChecker::cpu_tiles(const Invocation& invocation, const Observation& cpu, int64_t length) {
  Invocation longer = invocation;
  Tiling& tiling = longer.tiling.value();
  tiling.length = length;
  std::vector<at::Tensor> values = cpu.result_values();
  values.insert(values.end(), cpu.gradients.begin(), cpu.gradients.end());
  // Repeats leave a result without the axis the same only by chance, and zeros show little of one with it.
  const auto suits = [&](const at::Tensor& value) {
    return !value.defined() || std::ranges::count(value.sizes(), tiling.period) == (tiling.pads ? 0 : 1);
  };
  begin(number_);
  Observation found;
  if (values.empty() || !std::ranges::all_of(values, suits) ||
      target_.runtime.attempt([&] { found = executor_.run_tiled(longer, twin(), c10::kCPU, true, &cpu); })) {
    return false;
  }
  const ResultCheck::Terms terms{.policy = policy_};
  return !ResultCheck(invocation, cpu, terms, rerun_).check(found, c10::kCPU);
}

bool CallChecker::cpu_forms_disagree(const Invocation& invocation, const Observation& cpu,
                                     const ResultCheck::Terms& terms) {
  const Call& call = invocation.call;
  if (call.op == op_ || !call.op.schema().arguments().back().is_out() ||
      call.slots().size() <= cpu.results.size()) {
    return false;
  }
  Invocation functional{.call = {.op = op_, .on_host = call.on_host}};
  for (const c10::Argument& parameter : op_.schema().arguments()) {
    functional.call.arguments.push_back(call.named(parameter.name()));
  }
  const std::optional<Observation> second = on_cpu(functional);
  return second && ResultCheck(functional, *second, terms, rerun_).check_results(cpu);
}

bool CallChecker::differs_each_time(const Invocation& invocation, const Observation& cpu,
                                    const ResultCheck::Terms& terms) {
  const std::optional<Observation> second = on_cpu(invocation);
  return second && ResultCheck(invocation, cpu, terms, rerun_).check(*second, c10::kCPU);
}

bool CallChecker::cpu_reads_undefined_memory(const Invocation& invocation, const ResultCheck::Terms& terms) {
  if (invocation.call.returns || !terms.judges_values) {
    return false;
  }
  begin(number_);
  // Zero is a valid index, and the other byte makes ordinary numbers of every floating-point type.
  std::vector<Observation> runs;
  for (const uint8_t byte : {0x00, 0x44}) {
    if (target_.runtime.attempt(
            [&] { runs.push_back(executor_.run_surrounded(invocation, twin(), byte)); })) {
      return false;
    }
  }
  // With no reference in float64: that would read outside too, and so widen the tolerance.
  const ResultCheck::Rerun no_rerun = [](const Invocation& /*invocation*/) { return std::nullopt; };
  return ResultCheck(invocation, runs.front(), terms, no_rerun).check(runs.back(), c10::kCPU).has_value();
}

}  // namespace conform
