#include "harness/operators/check/randomness.h"

#include <ATen/Context.h>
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

Tensor numbers_in(const std::vector<Tensor>& results) {
  const Tensor& value = results.at(0);
  return (value.is_complex() ? at::view_as_real(value) : value).to(at::kDouble).flatten();
}

Tensor numbers_of(const Observation& observation) { return numbers_in(observation.result_values()); }

std::optional<double> value_of(const Policy::Limit& limit, const Call& call) {
  if (const auto* number = std::get_if<double>(&limit)) {
    return *number;
  }
  const c10::IValue value = call.named(std::get<std::string>(limit));
  return value.isScalar() ? std::optional(value.toScalar().toDouble()) : std::nullopt;
}

/// What a call's numbers must be, and a test that marks those that are.
struct Support {
  std::string expected;
  std::function<Tensor(const Tensor& numbers)> holds;
};

Support range_of(const RandomCall& random, const Tensor& result) {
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
  return {c10::str("numbers from ", least, " to ", most),
          [=](const Tensor& numbers) { return numbers.ge(least).logical_and(numbers.le(most)); }};
}

std::optional<Support> support_of(const RandomCall& random, const Tensor& result) {
  if (random.policy.random == "dropout" && !result.is_complex()) {
    const double scale = 1 / (1 - random.call.named("p").toDouble());
    const Tensor kept = random.call.arguments.front().toTensor().to(at::kDouble).flatten().mul(scale);
    const double relative = 4 * epsilon_of(result.scalar_type());
    return Support{c10::str("each element is zero, or the input's times ", scale),
                   [=](const Tensor& numbers) {
                     return numbers.eq(0).logical_or(numbers.isclose(kept, relative, 1e-6));
                   }};
  }
  if (random.policy.random == "permutation") {
    return Support{"each number from 0 on, once",
                   [](const Tensor& numbers) { return numbers.eq(numbers.argsort().argsort()); }};
  }
  return random.policy.random == "elements" || !random.policy.range.empty()
             ? std::optional(range_of(random, result))
             : std::nullopt;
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
      return Finding{
          .claim = {Check::distribution},
          .evidence = {.expected = c10::str("a share of ", expected, " +- ", allowed,
                                            " of the numbers is at most ", threshold),
                       .found = c10::str("a share of ", found, " of ", device.numel(), " numbers is at most ",
                                         threshold)},
          .derivation = {numbers_in, first.result_values()},
          .settings = {{"count", kSample}, {"threshold", threshold}, {"slack", slack}, {"allowed", allowed}}};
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
  const std::optional<Support> support = support_of(random, found.results[0].value);
  const Tensor numbers = numbers_of(found);
  const Tensor wrong = support ? numbers.masked_select(support->holds(numbers).logical_not()) : Tensor();
  if (!support || wrong.numel() == 0) {
    return std::nullopt;
  }
  return Finding{.claim = {Check::support},
                 .evidence = {.expected = support->expected,
                              .found = c10::str(wrong.numel(), " of ", numbers.numel(), " are not, such as ",
                                                wrong[0].item<double>())},
                 .derivation = {[holds = support->holds](const std::vector<Tensor>& results) {
                                  return holds(numbers_in(results));
                                },
                                found.result_values()}};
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
          {Check::repeatability},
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
        {Check::variety},
        {.expected = "other numbers in each call", .found = "two calls in a row gave the same numbers"}};
  }
  return random.policy.random == "permutation" ? std::nullopt : compare_distributions(random, first);
}

}  // namespace conform
