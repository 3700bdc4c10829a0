#include "harness/operators/check/result_check.h"

#include <ATen/ops/imag.h>
#include <ATen/ops/zeros.h>

#include <numbers>

#include "harness/device/device.h"
#include "harness/numerics/compare.h"

namespace conform {
namespace {

using at::Tensor;

std::optional<Finding> about(std::optional<Finding> finding, Claim claim, const std::string& subject) {
  if (finding) {
    finding->claim = claim;
    finding->evidence.expected = subject + ": " + finding->evidence.expected;
    finding->evidence.found = subject + ": " + finding->evidence.found;
  }
  return finding;
}

std::optional<Finding> differing_bits(const Tensor& found, const Tensor& expected) {
  if (same_bits(found, expected)) {
    return std::nullopt;
  }
  const std::optional<Evidence> evidence = compare_bits(found, expected);
  return evidence ? std::optional(Finding{.evidence = *evidence}) : std::nullopt;
}

/// The same logarithms, on the branches that the CPU took.
Tensor on_branches_of(const Tensor& cpu, const Tensor& found) {
  constexpr double turn = 2 * std::numbers::pi;
  const Tensor moved = found.clone();
  at::imag(moved).sub_(at::imag(found).sub(at::imag(cpu)).div(turn).round().nan_to_num(0, 0, 0), turn);
  return moved;
}

std::string numbered(const char* noun, size_t index) { return c10::str(noun, " ", index); }

}  // namespace

ResultCheck::ResultCheck(const Invocation& invocation, const Observation& cpu, const Terms& terms,
                         const Rerun& rerun)
    : invocation_(invocation), cpu_(cpu), terms_(terms), rerun_(rerun), slots_(invocation.call.slots()) {}

std::optional<Finding> ResultCheck::check(const Observation& found, c10::Device device) {
  std::optional<Finding> finding = check_results(found);
  finding = finding ? finding : check_gradients(found);
  finding = finding ? finding : check_placement(found, device);
  for (size_t index = 0; !finding && index < cpu_.buffers.size(); ++index) {
    finding = check_buffer(index, found);
  }
  return finding ? finding : check_versions(found);
}

std::optional<Finding> ResultCheck::check_results(const Observation& found) {
  ++checks_;
  if (found.results.size() != cpu_.results.size()) {
    return Finding{{Check::count},
                   {.expected = c10::str(cpu_.results.size(), " results"),
                    .found = c10::str(found.results.size(), " results")}};
  }
  bool identical = true;
  for (size_t index = 0; index < cpu_.results.size(); ++index) {
    const Tensor& value = found.results[index].value;
    if (std::optional<Finding> finding = check_form(index, value)) {
      return about(finding, Claim{Check::result, index}, numbered("result", index));
    }
    identical = identical && value.defined() && cpu_.results[index].value.defined() &&
                same_bits(value, cpu_.results[index].value);
  }
  if (identical || !terms_.judges_values) {
    return std::nullopt;
  }
  std::vector<Property> properties;
  try {
    properties = properties_of(terms_.policy.invariant, invocation_.call, cpu_.result_values());
  } catch (const c10::Error&) {
    // The CPU's own results make no sense. Compared as they are, they lead the checker to doubt it.
    properties.clear();
  }
  if (!properties.empty()) {
    return check_properties(found, properties);
  }
  for (size_t index = 0; index < cpu_.results.size(); ++index) {
    const Tensor& expected = cpu_.results[index].value;
    if (is_specified(index)) {
      const auto pick = [&](const Invocation& /*invocation*/, const Observation& other) {
        return other.results.at(index).value;
      };
      const Tensor& value = found.results[index].value;
      const bool has_branches = terms_.policy.logarithm && value.is_complex();
      if (std::optional<Finding> finding =
              check_values(has_branches ? on_branches_of(expected, value) : value, expected, pick, false)) {
        return about(finding, Claim{Check::result, index}, numbered("result", index));
      }
      if (std::optional<Finding> finding = check_rounding(index, value)) {
        return about(finding, Claim{Check::rounding, index}, numbered("result", index));
      }
    }
  }
  return std::nullopt;
}

std::optional<Finding> ResultCheck::check_rounding(size_t index, const Tensor& found) {
  if (terms_.policy.compare == Compare::shape || !leans_toward_zero(found, cpu_.results[index].value)) {
    return std::nullopt;
  }
  const std::vector<Reference>& wide = references(epsilon_of(found.scalar_type()));
  const Tensor exact = wide.empty() ? Tensor() : wide.front().second.results[index].value;
  if (!exact.defined() || exact.sizes() != found.sizes() || !is_truncated(found, exact)) {
    return std::nullopt;
  }
  if (terms_.vendor.relative >= epsilon_of(found.scalar_type())) {
    waived_ = true;
    return std::nullopt;
  }
  return Finding{.evidence = {.expected = "values that are rounded to the nearest",
                              .found = "the values are truncated toward zero",
                              .hint = "each error is small, but all have one sign, so they add up"}};
}

bool ResultCheck::is_specified(size_t index) const {
  const Policy& policy = terms_.policy;
  const bool is_unwanted = std::ranges::any_of(policy.on_request, [&](const auto& entry) {
    return entry.second == index && invocation_.call.named(entry.first) == c10::IValue(false);
  });
  const bool needs_input = policy.statistics.contains(index) || policy.unspecified_if_empty.contains(index);
  // A device may fill in a result that was not asked for.
  return cpu_.results[index].value.defined() && !policy.unspecified.contains(index) && !is_unwanted &&
         !(needs_input && invocation_.call.tensor(slots_.front()).numel() == 0);
}

bool ResultCheck::holds_open_result(size_t slot) const {
  const Call& call = invocation_.call;
  const size_t from_end = call.arguments.size() - slots_[slot].argument;
  return call.parameter(slots_[slot].argument).is_out() && from_end <= cpu_.results.size() &&
         !is_specified(cpu_.results.size() - from_end);
}

std::optional<Finding> ResultCheck::check_form(size_t index, const Tensor& found) {
  const Tensor& expected = cpu_.results[index].value;
  if (!is_specified(index)) {
    return std::nullopt;
  }
  ++checks_;
  if (found.defined() && found.sizes() == expected.sizes() &&
      (found.dtype() == expected.dtype() || terms_.policy.statistics.contains(index))) {
    return std::nullopt;
  }
  return Finding{.evidence = {.expected = describe_shape(expected), .found = describe_shape(found)}};
}

std::optional<Finding> ResultCheck::check_properties(const Observation& found,
                                                     const std::vector<Property>& expected) {
  const std::string& invariant = terms_.policy.invariant;
  const auto derivation = [&](size_t index) -> Derivation {
    return {[invariant, index, call = invocation_.call](const std::vector<Tensor>& results) {
              return properties_of(invariant, call, results).at(index).value;
            },
            cpu_.result_values()};
  };
  std::vector<Property> properties;
  try {
    properties = properties_of(invariant, invocation_.call, found.result_values());
  } catch (const c10::Error& error) {
    return Finding{
        .claim = {Check::property},
        .evidence = {.expected = "results that fit the input",
                     .found = std::string("using the results raised: ") + error.what_without_backtrace()},
        .derivation = derivation(0)};
  }
  for (size_t index = 0; index < expected.size(); ++index) {
    const auto pick = [&](const Invocation& invocation, const Observation& other) {
      return properties_of(invariant, invocation.call, other.result_values()).at(index).value;
    };
    if (std::optional<Finding> finding =
            check_values(properties[index].value, expected[index].value, pick, false)) {
      finding->derivation = derivation(index);
      return about(finding, {Check::property}, expected[index].name);
    }
  }
  return std::nullopt;
}

std::optional<Finding> ResultCheck::check_placement(const Observation& found, c10::Device device) {
  for (size_t index = 0; index < cpu_.results.size(); ++index) {
    const Observation::Returned& result = found.results[index];
    if (!is_specified(index) || !result.device) {
      continue;
    }
    const std::string subject = numbered("result", index);
    const c10::Device wanted = terms_.policy.host_results.contains(index) ? c10::Device(c10::kCPU) : device;
    if (!same_device(*result.device, wanted)) {
      return Finding{Claim{Check::device, index},
                     {.expected = subject + " is on " + wanted.str(),
                      .found = subject + " is on " + result.device->str()}};
    }
    const std::optional<size_t> shares = cpu_.results[index].shares;
    const auto owner = [&](size_t other) {
      return other < cpu_.buffers.size() ? label_of_buffer(other)
                                         : numbered("result", other - cpu_.buffers.size());
    };
    if (terms_.has_storage && result.may_alias && shares && *shares < cpu_.buffers.size() &&
        result.shares != shares) {
      return Finding{
          Claim{Check::sharing, index},
          {.expected = subject + " is a view of " + owner(*shares), .found = subject + " is a copy"}};
    }
    if (!result.may_alias && !shares && result.shares) {
      return Finding{Claim{Check::sharing, index},
                     {.expected = subject + " has memory of its own",
                      .found = subject + " shares memory with " + owner(*result.shares)}};
    }
  }
  return std::nullopt;
}

std::optional<Finding> ResultCheck::check_gradients(const Observation& found) {
  for (size_t index = 0; index < cpu_.gradients.size(); ++index) {
    const Tensor& expected = cpu_.gradients[index];
    if (!expected.defined()) {
      continue;
    }
    const Tensor value = found.gradients[index].defined() ? found.gradients[index]
                                                          : at::zeros(expected.sizes(), expected.dtype());
    const auto pick = [&](const Invocation& /*invocation*/, const Observation& other) {
      return other.gradients.at(index);
    };
    if (std::optional<Finding> finding = check_values(value, expected, pick, true)) {
      return about(finding, Claim{Check::gradient, index},
                   "the gradient of " + invocation_.call.label(slots_[invocation_.leaves[index]]));
    }
  }
  return std::nullopt;
}

std::optional<Finding> ResultCheck::check_buffer(size_t index, const Observation& found) {
  const Tensor& expected = cpu_.buffers[index].after;
  const Tensor& after = found.buffers[index].after;
  ++checks_;
  if (!expected.defined() || !after.defined() ||
      (after.sizes() == expected.sizes() && same_bits(after, expected))) {
    return std::nullopt;
  }
  const Call& call = invocation_.call;
  std::vector<size_t> own;
  std::vector<size_t> written;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (cpu_.arguments[slot].buffer == index) {
      own.push_back(slot);
      written.insert(written.end(), call.is_written(slots_[slot].argument) ? 1 : 0, slot);
    }
  }
  if (std::ranges::any_of(own, [&](size_t slot) { return holds_open_result(slot); })) {
    return std::nullopt;
  }
  const Claim claim{Check::buffer, index};
  if (invocation_.writes_through || after.sizes() != expected.sizes()) {
    const std::optional<Evidence> evidence = compare_bits(after, expected);
    return about(
        evidence ? std::optional(Finding{.evidence = *evidence}) : std::nullopt, claim,
        label_of_buffer(index) + (invocation_.writes_through ? ", after a write to the result" : ""));
  }
  // Schemas do not mark every write. A norm that trains computes its running statistics anew, even when a
  // momentum of 0 leaves the CPU's as they were.
  const bool is_recomputed = (call.named("training") == true || call.named("use_input_stats") == true) &&
                             std::ranges::any_of(own, [&](size_t slot) {
                               return call.parameter(slots_[slot].argument).name().starts_with("running_");
                             });
  if (written.empty() && !is_recomputed && same_bits(expected, cpu_.buffers[index].before)) {
    return about(differing_bits(after, expected), claim,
                 label_of_buffer(index) + ", which the call must leave alone");
  }
  const Tensor around = after.clone();
  const Tensor inside = at::zeros(after.sizes(), at::kDouble);
  for (const size_t slot : written.empty() ? own : written) {
    const auto pick = [&](const Invocation& invocation, const Observation& other) {
      return other.argument_value(invocation.call, slots_, slot);
    };
    if (terms_.judges_values && !cpu_.arguments[slot].returned && !call.returns) {
      if (std::optional<Finding> finding =
              check_values(pick(invocation_, found), pick(invocation_, cpu_), pick, false)) {
        return about(finding, Claim{Check::argument, slot}, call.label(slots_[slot]) + " afterwards");
      }
    }
    const Tensor tensor = call.tensor(slots_[slot]);
    const auto region = [&](const Tensor& buffer) {
      return buffer.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
    };
    region(around).copy_(region(expected.clone()));
    region(inside).fill_(std::numeric_limits<double>::infinity());
  }
  std::optional<Finding> finding =
      about(differing_bits(around, expected), claim, "the memory around " + label_of_buffer(index));
  if (finding) {
    finding->allowed = inside;
  }
  return finding;
}

std::optional<Finding> ResultCheck::check_versions(const Observation& found) {
  for (size_t slot = 0; slot < slots_.size() && terms_.policy.allows("versions") && !invocation_.call.returns;
       ++slot) {
    const bool changed = cpu_.arguments[slot].version_changed;
    // Some of the CPU's kernels forget to count a write that the schema declares.
    if (found.arguments[slot].version_changed != changed &&
        (changed || !invocation_.call.is_written(slots_[slot].argument))) {
      const std::string subject = "the version of " + invocation_.call.label(slots_[slot]);
      return Finding{Claim{Check::version, slot},
                     {.expected = subject + (changed ? " changes" : " stays"),
                      .found = subject + (changed ? " stayed" : " changed"),
                      .hint = "autograd uses the version to tell whether a saved tensor was overwritten"}};
    }
  }
  return std::nullopt;
}

std::optional<Finding> ResultCheck::check_values(const Tensor& found, const Tensor& cpu, const Pick& pick,
                                                 bool is_gradient) {
  ++checks_;
  if (found.sizes() != cpu.sizes()) {
    return Finding{.evidence = {.expected = describe_shape(cpu), .found = describe_shape(found)}};
  }
  if (found.dtype() == cpu.dtype() && same_bits(found, cpu)) {
    return std::nullopt;
  }
  Rule rule = rule_for(cpu, is_gradient, /*scans_all=*/false);
  Expectation expected{.cpu = cpu};
  std::optional<Distance> distance = measure(found, expected, rule, &tolerance_used_);
  if (distance && rule.compare != Compare::bits && rule.compare != Compare::exact) {
    rule = invocation_.read_only.empty() ? rule : rule_for(cpu, is_gradient, /*scans_all=*/true);
    for (const auto& [invocation, observation] :
         references(precision_of(rule.precision, rule.product_bits).format.epsilon())) {
      const Tensor value = pick(invocation, observation);
      if (!value.defined() || value.sizes() != cpu.sizes()) {
        break;
      }
      (expected.wide.defined() ? expected.jittered.emplace_back() : expected.wide) = value;
    }
    distance = measure(found, expected, rule, &tolerance_used_);
    if (distance && (terms_.vendor.relative > 0 || terms_.vendor.absolute > 0)) {
      rule.vendor = terms_.vendor;
      distance = measure(found, expected, rule, &tolerance_used_);
      waived_ = waived_ || !distance;
    }
  }
  if (!distance || (terms_.policy.truncates && !is_inexact(cpu.scalar_type()) &&
                    (is_truncated_alike(found, pick, true) || is_truncated_alike(found, pick, false)))) {
    return std::nullopt;
  }
  if (matches_other_rounding(found, pick, rule)) {
    return std::nullopt;
  }
  Finding finding{.evidence = describe_wrong_elements(found.to(cpu.dtype()), cpu, distance->wrong).value(),
                  .allowed = distance->allowed,
                  .wrong = distance->wrong};
  if (distance->allowed.defined()) {
    finding.evidence.first += c10::str(
        ", where ", distance->allowed.masked_select(distance->wrong)[0].item<double>(), " is allowed");
  }
  return finding;
}

bool ResultCheck::is_truncated_alike(const Tensor& found, const Pick& pick, bool has_whole_limits) {
  Invocation real = invocation_;
  for (size_t index = 0; index < real.call.arguments.size(); ++index) {
    c10::IValue& value = real.call.arguments[index];
    const c10::Argument& parameter = real.call.parameter(index);
    if (parameter.name() == "dtype") {
      value = at::kDouble;
    } else if (value.isTensor()) {
      value = has_whole_limits ? value.toTensor().to(at::kDouble).trunc() : value.toTensor().to(at::kDouble);
    } else if (has_whole_limits && value.isDouble() &&
               (parameter.name() == "start" || parameter.name() == "end")) {
      value = std::trunc(value.toDouble());
    }
  }
  const std::optional<Observation> observation = rerun_(real);
  const Tensor exact = observation ? pick(real, *observation) : Tensor();
  if (!exact.defined() || exact.sizes() != found.sizes()) {
    return false;
  }
  const Tensor slack = exact.abs().max().mul(precision_of(at::kFloat).elementwise);
  return found.ge(exact.sub(slack).trunc())
      .logical_and(found.le(exact.add(slack).trunc()))
      .all()
      .item<bool>();
}

std::string ResultCheck::label_of_buffer(size_t index) const {
  const auto first = std::ranges::find(cpu_.arguments, index, &Observation::Argument::buffer);
  return invocation_.call.label(slots_[first - cpu_.arguments.begin()]);
}

}  // namespace conform
