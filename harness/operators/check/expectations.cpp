// The part of ResultCheck that decides how far a value may be from the CPU's.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/_unique2.h>
#include <ATen/ops/empty.h>

#include "harness/operators/check/result_check.h"

namespace conform {
namespace {

using at::Tensor;

constexpr int kJitteredRuns = 3;

at::ScalarType widest(at::ScalarType dtype) {
  return at::isComplexType(dtype) ? at::kComplexDouble : at::isFloatingType(dtype) ? at::kDouble : dtype;
}

/// A function such as cosh computes with integers in float32, so for it they are widened too.
Call widened(const Call& call, bool integers_too) {
  Call wide = map_buffers(call, [&](const Tensor& buffer) {
    return buffer.to(integers_too ? at::kDouble : widest(buffer.scalar_type()));
  });
  for (const char* name : {"dtype", "out_dtype"}) {
    if (const std::optional<int> index = call.op.schema().argumentIndexWithName(name);
        index && call.arguments[*index].isInt()) {
      wide.arguments[*index] = widest(call.arguments[*index].toScalarType());
    }
  }
  return wide;
}

/// Whether the results jump where a point of its grid passes from one pixel to the next.
bool has_steps_in_grid(const Invocation& invocation) {
  constexpr int64_t nearest = 1;
  const Call& call = invocation.call;
  return call.named("grid").isTensor() &&
         (call.named("interpolation_mode") == nearest || !invocation.leaves.empty() ||
          call.named("grad_output").isTensor());
}

/// The sign of `epsilon` reverses every move.
Call jittered(Call call, double epsilon, bool has_steps, at::Generator& generator) {
  // Copies of one number must move apart, or a row of them would seem to have no rounding at all.
  for (const Slot& slot : call.slots()) {
    if (at::has_internal_overlap(call.tensor(slot)) == at::MemOverlap::Yes) {
      call.replace(slot, packed(call.tensor(slot)));
    }
  }
  return map_buffers(call, [&](const Tensor& buffer) {
    if (!is_inexact(buffer.scalar_type())) {
      return buffer;
    }
    // Values that repeat are moved alike, or some of their many copies would happen not to show it.
    const Tensor signs =
        at::empty({std::min(buffer.numel(), buffer.numel() < kLeastPeriodic ? kLeastPeriodic : kPeriod)},
                  at::kDouble)
            .bernoulli_(0.5, generator)
            .mul_(2)
            .sub_(1);
    // A pixel is found from the point plus 1, so a small point is rounded as coarsely as that sum.
    if (has_steps && buffer.is_alias_of(call.named("grid").toTensor())) {
      return buffer.add(tiled(signs.mul_(2 * epsilon), buffer.sizes())).to(buffer.scalar_type());
    }
    return buffer.mul(tiled(signs.mul_(epsilon).add_(1), buffer.sizes())).to(buffer.scalar_type());
  });
}

/// False if it has none.
bool round_scalars(Call& call, at::ScalarType dtype) {
  bool has_some = false;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    if (c10::IValue& value = call.arguments[index];
        value.isDouble() && call.parameter(index).type()->kind() == c10::TypeKind::NumberType) {
      value = at::empty({}, at::kDouble).fill_(value.toDouble()).to(dtype).item<double>();
      has_some = true;
    }
  }
  return has_some;
}

/// At most so many terms go into one element: as many as the commonest index occurs.
int64_t most_additions(const Call& call) {
  int64_t most = 1;
  for_each_tensor(
      call.named("index").isTensor() ? call.named("index") : call.named("indices"), [&](const Tensor& index) {
        if (index.numel() > 0 && index.scalar_type() != at::kBool) {
          most = std::max(most, std::get<2>(at::_unique2(index, /*sorted=*/false, /*return_inverse=*/false,
                                                         /*return_counts=*/true))
                                    .max()
                                    .item<int64_t>());
        }
      });
  return most;
}

}  // namespace

Rule ResultCheck::rule_for(const Tensor& cpu, bool is_gradient, bool scans_all) const {
  Rule rule{.compare = is_gradient ? Compare::accumulated : terms_.policy.compare,
            .precision = is_inexact(cpu.scalar_type()) ? cpu.scalar_type() : at::kDouble,
            .product_bits = terms_.product_bits,
            .is_gradient = is_gradient,
            .near_zero = terms_.policy.near_zero && !is_gradient && cpu.is_floating_point(),
            .iterates = terms_.policy.iterates};
  if (terms_.policy.float32_constants && rule.precision == at::kDouble) {
    rule.precision = at::kFloat;
  }
  if (rule.compare != Compare::accumulated) {
    return rule;
  }
  const bool is_sum = terms_.policy.sums && !is_gradient && cpu.is_floating_point();
  bool has_one_sign = is_sum;
  bool has_whole_terms = is_sum;
  for (const Slot& slot : slots_) {
    const Tensor input = invocation_.call.tensor(slot);
    if (input.numel() == 0 || invocation_.call.parameter(slot.argument).is_out()) {
      continue;
    }
    rule.terms = std::max({rule.terms, input.numel() / std::max<int64_t>(cpu.numel(), 1),
                           input.dim() == 0 ? 1 : std::ranges::max(input.sizes())});
    if (is_inexact(input.scalar_type())) {
      // One that is not scanned allows nothing more.
      const double largest =
          scans_all || invocation_.find_read_only(input) == nullptr
              ? (input.element_size() == 1 ? input.to(at::kFloat) : input).abs().max().item<double>()
              : std::numeric_limits<double>::infinity();
      rule.inputs_are_finite = rule.inputs_are_finite && std::isfinite(largest);
      rule.largest_input = std::max(rule.largest_input, std::isfinite(largest) ? largest : 0);
      // Matrix units keep fewer bits of a sum of float8 products than float32 has.
      const at::ScalarType rounding = !terms_.policy.exact_inputs ? input.scalar_type()
                                      : input.element_size() == 1 ? at::kHalf
                                                                  : rule.precision;
      rule.precision = epsilon_of(rounding) > epsilon_of(rule.precision) ? rounding : rule.precision;
    }
    has_one_sign = has_one_sign && input.is_floating_point() && input.element_size() > 1 &&
                   input.min().item<double>() >= 0;
    has_whole_terms = has_whole_terms && has_one_sign && input.equal(input.trunc());
  }
  if (terms_.policy.adds_in_place && !is_gradient && at::isReducedFloatingType(cpu.scalar_type())) {
    rule.terms = most_additions(invocation_.call);
    rule.adds_in_place = rule.terms > 1;
  }
  if (const c10::IValue reduce = invocation_.call.named("reduce");
      terms_.policy.adds_in_place && (reduce == "prod" || reduce == "multiply")) {
    rule.may_overflow = std::pow(rule.largest_input, most_additions(invocation_.call) + 1) >
                        precision_of(rule.precision).format.largest();
  }
  // Short sums are near enough in any precision.
  constexpr int64_t least_terms = 128;
  rule.relative = (has_one_sign && rule.terms >= least_terms) || (terms_.policy.relative && !is_gradient);
  // Every partial sum is then exact, in any order.
  if (has_whole_terms && cpu.numel() > 0 && cpu.max().item<double>() <= 0x1p24) {
    rule.terms = 1;
  }
  return rule;
}

bool ResultCheck::matches_other_rounding(const Tensor& found, const Pick& pick, const Rule& rule) {
  if (found.scalar_type() != at::kHalf && found.scalar_type() != at::kBFloat16) {
    return false;
  }
  Invocation other = invocation_;
  if (terms_.policy.float32_positions) {
    other.call = map_buffers(other.call, [](const Tensor& buffer) {
      return buffer.is_floating_point() ? buffer.to(at::kFloat) : buffer;
    });
  } else if (terms_.policy.compare != Compare::exact || !round_scalars(other.call, found.scalar_type())) {
    return false;
  }
  const std::optional<Observation> observation = rerun_(other);
  const Tensor value = observation ? pick(other, *observation) : Tensor();
  return value.defined() && value.sizes() == found.sizes() &&
         !measure(found, {.cpu = value.to(found.dtype()).contiguous()}, rule, &tolerance_used_);
}

const std::vector<ResultCheck::Reference>& ResultCheck::references(double epsilon) {
  if (references_) {
    return *references_;
  }
  references_.emplace();
  at::Generator generator = at::detail::createCPUGenerator(1);
  const bool is_elementwise = terms_.policy.compare == Compare::elementwise;
  const Tensor first = cpu_.results.empty() ? Tensor() : cpu_.results.front().value;
  const Call wide =
      widened(invocation_.call, first.defined() && is_inexact(first.scalar_type()) &&
                                    std::ranges::none_of(slots_, [&](const Slot& slot) {
                                      return is_inexact(invocation_.call.tensor(slot).scalar_type());
                                    }));
  // Four copies of large inputs in float64 would take gigabytes.
  const bool needs_inputs =
      !terms_.policy.invariant.empty() || wide.op.schema().is_mutable() || cpu_.has_changed_inputs();
  // The terms of a second derivative often cancel wholly. What is left is their rounding, which float64 does
  // not show, and which one run in the call's own dtype may happen to lack.
  const bool cancels =
      invocation_.second_derivatives || (terms_.policy.gradient_cancels && !invocation_.leaves.empty());
  const int runs = kJitteredRuns * (cancels ? 2 : 1);
  // A step, as that of a rounded quotient, shows from one side only. So the first moves are also reversed.
  const bool has_steps = has_steps_in_grid(invocation_);
  const int last = runs + (is_elementwise || has_steps ? 1 : 0);
  for (int run = 0; run <= last && !invocation_.call.returns; ++run) {
    Invocation invocation = invocation_;
    if (run > runs) {
      generator.set_current_seed(1);
      invocation.call = jittered(wide, -epsilon, has_steps, generator);
    } else {
      invocation.call =
          run == 0 ? wide
                   : jittered(run <= kJitteredRuns ? wide : invocation_.call, epsilon, has_steps, generator);
    }
    std::optional<Observation> observation = rerun_(invocation);
    if (observation && observation->results.size() == cpu_.results.size()) {
      if (!needs_inputs) {
        invocation.call.arguments.clear();
        observation->buffers.clear();
      }
      references_->emplace_back(std::move(invocation), std::move(*observation));
    } else if (run == 0) {
      break;
    }
  }
  return *references_;
}

}  // namespace conform
