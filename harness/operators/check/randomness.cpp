#include "harness/operators/check/randomness.h"

#include <ATen/Context.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/view_as_real.h>

#include "harness/numerics/statistics.h"
#include "harness/operators/check/distance.h"

namespace conform {
namespace {

using at::Tensor;

constexpr int64_t kLeastForSample = 1024;
constexpr int64_t kSample = int64_t{1} << 16;
constexpr int64_t kThresholds = 16;

Tensor numbers_of(const Observation& observation) {
  const Tensor& value = observation.results.at(0).value;
  return (value.is_complex() ? at::view_as_real(value) : value).to(at::kDouble).flatten();
}

std::optional<double> value_of(const Policy::Limit& limit, const Call& call) {
  if (const auto* number = std::get_if<double>(&limit)) {
    return *number;
  }
  const c10::IValue value = call.named(std::get<std::string>(limit));
  return value.isScalar() ? std::optional(value.toScalar().toDouble()) : std::nullopt;
}

Finding outside(const std::string& expected, const Tensor& numbers, const Tensor& wrong, std::string python) {
  return {
      .claim = "support",
      .evidence = {.expected = expected,
                   .found = c10::str(wrong.sum().item<int64_t>(), " of ", numbers.numel(),
                                     " are not, such as ", numbers.masked_select(wrong)[0].item<double>())},
      .python = std::move(python)};
}

std::optional<Finding> check_range(const RandomCall& random, const Tensor& result, const Tensor& numbers) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<Policy::Limit>& range = random.policy.range;
  double least = range.empty() ? -kInfinity : value_of(range[0], random.call).value_or(-kInfinity);
  double most = range.empty() ? kInfinity : value_of(range[1], random.call).value_or(kInfinity);
  if (result.is_floating_point() || result.is_complex()) {
    least -= std::abs(least) * epsilon_of(result.scalar_type());
    most += std::abs(most) * epsilon_of(result.scalar_type());
  } else if (!range.empty() && std::holds_alternative<std::string>(range[1])) {
    most -= 1;
  }
  const Tensor wrong = numbers.ge(least).logical_and(numbers.le(most)).logical_not();
  if (!wrong.any().item<bool>()) {
    return std::nullopt;
  }
  return outside(
      c10::str("numbers from ", least, " to ", most), numbers, wrong,
      c10::str("(r[0].double() >= float('", least, "')) & (r[0].double() <= float('", most, "'))"));
}

std::optional<Finding> check_dropout(const RandomCall& random, const Tensor& result, const Tensor& numbers) {
  const double scale = 1 / (1 - random.call.named("p").toDouble());
  const Tensor kept = random.call.arguments.front().toTensor().to(at::kDouble).flatten().mul(scale);
  const double relative = 4 * epsilon_of(result.scalar_type());
  const Tensor wrong = numbers.ne(0).logical_and(numbers.isclose(kept, relative, 1e-6).logical_not());
  if (!wrong.any().item<bool>()) {
    return std::nullopt;
  }
  return outside(
      c10::str("each element is zero, or the input's times ", scale), numbers, wrong,
      c10::str("(r[0] == 0) | r[0].double().isclose(x.double() * ", scale, ", ", 1e-5 + relative, ", 1e-6)"));
}

double share_up_to(const Tensor& sample, double threshold) {
  const auto* const values = sample.const_data_ptr<double>();
  const auto count =
      std::count_if(values, values + sample.numel(), [&](double value) { return value <= threshold; });
  return static_cast<double>(count) / static_cast<double>(sample.numel());
}

/// At each threshold both shares are means of independent bits with the same expectations (Hoeffding).
std::optional<Finding> compare_distributions(const RandomCall& random, const Observation& first) {
  const Tensor& result = first.results[0].value;
  const Tensor thresholds = std::get<0>(numbers_of(random.on_cpu()).narrow(0, 0, kLeastForSample).sort());
  std::vector<Tensor> cpu_parts;
  std::vector<Tensor> device_parts;
  for (int64_t count = 0; count < kSample; count += result.numel()) {
    cpu_parts.push_back(numbers_of(random.on_cpu()));
    device_parts.push_back(numbers_of(random.on_device()));
  }
  const Tensor cpu = at::cat(cpu_parts);
  const Tensor device = at::cat(device_parts);
  const double rounding = result.is_floating_point() ? 2 * epsilon_of(result.scalar_type()) : 0;
  const double allowed =
      rounding + std::sqrt(std::log(2 * kThresholds / kFalseAlarmRate) / static_cast<double>(cpu.numel()));
  for (int64_t step = 0; step < kThresholds; ++step) {
    const auto threshold = thresholds[((2 * step) + 1) * kLeastForSample / (2 * kThresholds)].item<double>();
    const double slack = std::isfinite(threshold) ? rounding * std::abs(threshold) : 0;
    const double found = share_up_to(device, threshold);
    const double expected =
        std::clamp(found, share_up_to(cpu, threshold - slack), share_up_to(cpu, threshold + slack));
    if (std::abs(found - expected) > allowed) {
      return Finding{.claim = "distribution",
                     .evidence = {.expected = c10::str("a share of ", expected, " +- ", allowed,
                                                       " of the numbers is at most ", threshold),
                                  .found = c10::str("a share of ", found, " of ", device.numel(),
                                                    " numbers is at most ", threshold)},
                     .python = c10::str("r[0].double() <= float('", threshold + slack, "')")};
    }
  }
  return std::nullopt;
}

void seed(c10::Device device) {
  for (const c10::Device& owner : {device, c10::Device(c10::kCPU)}) {
    at::Generator generator = at::globalContext().defaultGenerator(owner);
    const std::lock_guard lock(generator.mutex());
    generator.set_current_seed(20);
  }
}

}  // namespace

std::optional<Finding> check_support(const RandomCall& random, const Observation& found) {
  if (found.results.empty() || !found.results[0].value.defined()) {
    return std::nullopt;
  }
  const Tensor& result = found.results[0].value;
  const Tensor numbers = numbers_of(found);
  if (random.policy.random == "dropout" && !result.is_complex()) {
    return check_dropout(random, result, numbers);
  }
  if (random.policy.random == "permutation") {
    const Tensor sorted = std::get<0>(numbers.sort());
    const Tensor wrong = sorted.ne(at::arange(numbers.numel()));
    return wrong.any().item<bool>()
               ? std::optional(outside("each number from 0 on in its place, once sorted", sorted, wrong,
                                       "r[0].sort().values == torch.arange(len(r[0]))"))
               : std::nullopt;
  }
  return random.policy.random == "elements" || !random.policy.range.empty()
             ? check_range(random, result, numbers)
             : std::nullopt;
}

bool is_worth_sampling(const Observation& found) {
  return !found.results.empty() && found.results[0].value.defined() &&
         found.results[0].value.numel() >= kLeastForSample;
}

std::optional<Finding> check_sample(const RandomCall& random, std::optional<c10::Device> seeded) {
  const auto same = [](const Observation& left, const Observation& right) {
    return same_bits(left.results[0].value, right.results[0].value);
  };
  if (seeded) {
    seed(*seeded);
  }
  const Observation first = random.on_device();
  const Observation second = random.on_device();
  if (seeded) {
    seed(*seeded);
    if (!same(first, random.on_device())) {
      return Finding{
          "repeatability",
          {.expected = "the same numbers after the same seed", .found = "other numbers after the same seed"}};
    }
  }
  if (random.policy.random == "calls") {
    return std::nullopt;
  }
  // Where the CPU's calls differ in a hundred elements, two equal calls are no accident.
  if (same(first, second) &&
      numbers_of(random.on_cpu()).ne(numbers_of(random.on_cpu())).sum().item<int64_t>() > 100) {
    return Finding{
        "variety",
        {.expected = "other numbers in each call", .found = "two calls in a row gave the same numbers"}};
  }
  return random.policy.random == "permutation" ? std::nullopt : compare_distributions(random, first);
}

}  // namespace conform
