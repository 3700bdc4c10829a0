// Values that random samples never have, inputs of mixed kinds, and options turned the other way.

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include "harness/operators/variants.h"
#include "harness/worker/dtypes.h"

namespace conform {
namespace {

using at::Tensor;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The slots that hold data of the case's dtype, as against indices and masks.
std::vector<Slot> data_slots(const Call& call, at::ScalarType dtype) {
  std::vector<Slot> slots = call.slots();
  std::erase_if(slots, [&](const Slot& slot) {
    const std::string& name = call.parameter(slot.argument).name();
    const Tensor tensor = call.tensor(slot);
    return tensor.scalar_type() != dtype || tensor.numel() == 0 || name.starts_with("ind") ||
           name == "repeats" || name == "sorter" || (name == "target" && !tensor.is_floating_point());
  });
  return slots;
}

Tensor picks(Workbench& bench, const Tensor& choices, at::IntArrayRef sizes) {
  return choices.take(at::empty(sizes, at::kLong).random_(0, choices.numel(), bench.probe.generator()))
      .to(bench.dtype);
}

void offer_changed(Workbench& bench, const Call& call, const std::string& difference,
                   const std::function<Tensor(const Tensor&)>& change) {
  Call changed = call;
  const std::vector<Slot> slots = data_slots(call, bench.dtype);
  for (const Slot& slot : slots) {
    changed.replace(slot, change(call.tensor(slot)));
  }
  if (!slots.empty()) {
    bench.offer({difference, changed});
  }
}

/// The first two inputs of a pointwise operator meet every pair of the values.
bool offer_pairs(Workbench& bench, const Call& call, const std::string& difference, const Tensor& values) {
  const std::vector<Slot> data = data_slots(call, bench.dtype);
  const int64_t count = values.numel();
  Call changed = call;
  for (const Slot& slot : call.slots()) {
    if (const Tensor tensor = call.tensor(slot); tensor.dim() > 0 && tensor.numel() > 0) {
      changed.replace(slot, resampled(tensor, {count * count}, bench.probe.generator()));
    }
  }
  for (size_t index = 0; index < std::min<size_t>(data.size(), 2); ++index) {
    changed.replace(data[index],
                    (index == 0 ? values.repeat({count}) : values.repeat_interleave(count)).to(bench.dtype));
  }
  return !data.empty() && bench.offer({difference, changed});
}

void offer_floats(Workbench& bench, const Call& call) {
  const bool any = bench.policy.values == "any";
  if (bench.policy.pointwise) {
    const Tensor edges =
        at::tensor({0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 3.0, 1e-3, 20.0, -20.0, 100.0, -100.0});
    if (offer_pairs(bench, call, "the inputs hold zeros, halves and large numbers", edges)) {
      if (any) {
        offer_pairs(bench, call, "the inputs hold NaN or infinities",
                    at::tensor({kNan, kInfinity, -kInfinity, 0.0, 1.0, -2.0, 0.5}));
      }
      return;
    }
  }
  if (!any) {
    return;
  }
  for (const double special : {kNan, kInfinity, -kInfinity, -0.0}) {
    offer_changed(bench, call, c10::str("an input holds ", special), [&](const Tensor& tensor) {
      Tensor values = tensor.clone(at::MemoryFormat::Contiguous);
      values.view(-1).slice(0, values.numel() / 5, values.numel(), 7).fill_(special);
      return values;
    });
  }
  offer_changed(bench, call, "the inputs are large", [](const Tensor& tensor) { return tensor.mul(32); });
  offer_changed(bench, call, "the inputs are all negative",
                [](const Tensor& tensor) { return tensor.abs().neg().sub(1); });
}

void offer_large_integers(Workbench& bench, const Call& call) {
  const int64_t large = (int64_t{1} << (bench.dtype == at::kLong ? 53 : 24)) + 1;
  const std::optional<Execution> cpu = bench.examiner.on_cpu({.call = call});
  const auto is_whole = [](const Execution::Returned& result) {
    return !result.value.defined() || !result.value.is_floating_point();
  };
  if (!cpu || !std::ranges::all_of(cpu->results, is_whole)) {
    return;
  }
  const std::string difference = "an integer is too large for a float";
  const Tensor values = at::tensor({large, large - 1, -large, large + 2, int64_t{3}, int64_t{-1}});
  if (!bench.policy.pointwise || !offer_pairs(bench, call, difference, values)) {
    offer_changed(bench, call, difference,
                  [&](const Tensor& tensor) { return picks(bench, values, tensor.sizes()); });
  }
  for (const char* name : {"value", "fill_value", "other"}) {
    if (const std::optional<int> index = call.op.schema().argumentIndexWithName(name);
        index && call.arguments[*index].isInt()) {
      Call changed = call;
      changed.arguments[*index] = large;
      bench.offer({difference, changed});
    }
  }
}

void offer_scalars(Workbench& bench, const Call& call, const Slot& slot) {
  const at::Scalar number = at::isFloatingType(bench.dtype) ? at::Scalar(2.5)
                            : bench.dtype == at::kBool      ? at::Scalar(true)
                                                            : at::Scalar(3);
  const auto offer = [&](const std::string& what, const Tensor& tensor, bool on_host) {
    Call changed = call;
    changed.replace(slot, tensor);
    changed.on_host[slot.argument] = on_host;
    bench.offer({call.label(slot) + " is " + what, changed});
  };
  // Python gives a number to the Scalar overload of any other operator.
  const std::string& name = call.op.schema().name();
  const bool takes_numbers =
      std::ranges::any_of(std::array{"add", "sub", "mul", "div", "true_divide", "floor_divide"},
                          [&](const char* stem) { return name.starts_with(std::string("aten::") + stem); });
  if (takes_numbers) {
    offer("a Python number", python_number(number), false);
  }
  offer("a CPU tensor with no dimensions", at::empty({}, bench.dtype).fill_(number), true);
  offer("an int64 tensor with no dimensions", at::empty({}, at::kLong).fill_(3), false);
  if (takes_numbers && !at::isFloatingType(bench.dtype)) {
    offer("a Python float", python_number(2.5), false);
  }
}

}  // namespace

void offer_values(Workbench& bench) {
  if (!bench.policy.takes_other_values() || !bench.policy.random.empty() || bench.policy.is_view) {
    return;
  }
  for (const Call* call : bench.choose(1, bench.policy.pointwise ? 2 : 3, rich_among(bench.calls))) {
    if (at::isFloatingType(bench.dtype)) {
      offer_floats(bench, *call);
    } else if (bench.policy.values == "any" && (bench.dtype == at::kLong || bench.dtype == at::kInt)) {
      offer_large_integers(bench, *call);
    }
    if (bench.dtype != at::kBool && (bench.policy.values == "any" || bench.policy.values == "finite")) {
      offer_changed(bench, *call, "the inputs have ties", [&](const Tensor& tensor) {
        return picks(bench, at::tensor({1, 2, 3}), tensor.sizes());
      });
    }
  }
}

void offer_flags(Workbench& bench) {
  if (!bench.policy.takes_other_values() || !bench.policy.random.empty()) {
    return;
  }
  // Only those that leave any call valid and its result defined.
  for (const char* name : {"align_corners", "ceil_mode", "count_include_pad", "descending", "include_self",
                           "keepdim", "largest", "unbiased"}) {
    const auto has_it = [&](const Call& call) { return call.named(name).isBool(); };
    for (const Call* call : bench.choose(1, 16, has_it)) {
      Call changed = *call;
      const bool value = !call->named(name).toBool();
      changed.arguments[call->op.schema().argumentIndexWithName(name).value()] = value;
      bench.offer({c10::str("'", name, "' is ", value ? "true" : "false"), changed});
    }
  }
}

void offer_mixing(Workbench& bench) {
  const bool promotes = bench.policy.pointwise || bench.calls.front()->op.schema().name() == "aten::cat";
  const auto is_rich = rich_among(bench.calls);
  const auto suits = [&](const Call& call) {
    return is_rich(call) && data_slots(call, bench.dtype).size() >= 2;
  };
  for (const Call* call : promotes&& bench.policy.takes_other_values() ? bench.choose(1, 1, suits)
                                                                       : std::vector<const Call*>()) {
    const Slot slot = data_slots(*call, bench.dtype)[1];
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kLong, at::kBool}) {
      const bool is_wanted =
          bench.effort != Workbench::Effort::light || dtype == at::kFloat || dtype == at::kLong;
      if (is_wanted && dtype != bench.dtype && !at::isComplexType(bench.dtype)) {
        Call changed = *call;
        const Tensor tensor = call->tensor(slot);
        changed.replace(slot, (tensor.is_floating_point() ? tensor.nan_to_num(0, 1, -1) : tensor).to(dtype));
        bench.offer({call->label(slot) + " is " + dtype_name(dtype), changed});
      }
    }
    if (bench.policy.scalars && !slot.item) {
      offer_scalars(bench, *call, slot);
    }
  }
}

}  // namespace conform
