#include "cases/rng/draws.h"

#include <ATen/Context.h>
#include <ATen/ops/_standard_gamma.h>
#include <ATen/ops/binomial.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/native_dropout.h>
#include <ATen/ops/normal.h>
#include <ATen/ops/poisson.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/randperm.h>
#include <ATen/ops/rrelu.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness/base/errors.h"
#include "harness/device/device.h"

namespace conform {
namespace {

using at::Tensor;

Distribution uniform(double from, double to) {
  return [=](double x) { return std::clamp((x - from) / (to - from), 0.0, 1.0); };
}

Distribution whole_numbers(double from, double to) {
  return [=](double x) { return uniform(from, to)(std::floor(x) + 1); };
}

Distribution normal(double mean, double deviation) {
  return [=](double x) { return std::erfc((mean - x) / deviation / std::numbers::sqrt2) / 2; };
}

/// The values 0, step, 2 step and so on, with these weights.
Distribution weighted(const std::vector<double>& weights, double step = 1) {
  return [=](double x) {
    double below = 0;
    double all = 0;
    for (size_t index = 0; index < weights.size(); ++index) {
      all += weights[index];
      below += static_cast<double>(index) * step <= x ? weights[index] : 0;
    }
    return below / all;
  };
}

Distribution poisson(double rate) {
  std::vector<double> weights = {1};
  while (weights.size() < 40) {
    weights.push_back(weights.back() * rate / static_cast<double>(weights.size()));
  }
  return weighted(weights);
}

Tensor constant(Probe& probe, const Tensor& like, double value) {
  return probe.upload(at::empty(like.sizes(), like.dtype()).fill_(value), like.device());
}

// The table's rows share one long signature.
#define DRAW(expression)                                  \
  []([[maybe_unused]] Probe& probe, const Tensor& target, \
     [[maybe_unused]] const OptionalGenerator& generator) -> Tensor { return expression; }

std::map<std::string, RandomOperator> all_operators() {
  constexpr int64_t kWide = int64_t{1} << 40;
  const auto exponential = [](double x) { return x <= 0 ? 0 : 1 - std::exp(-2.5 * x); };
  const auto geometric = [](double x) { return x < 1 ? 0 : 1 - std::pow(0.7, std::floor(x)); };
  const auto cauchy = [](double x) { return 0.5 + std::atan((x - 1) / 2) / std::numbers::pi; };
  const auto log_normal = [](double x) { return x <= 0 ? 0 : normal(0.5, 0.25)(std::log(x)); };
  const auto gamma = [](double x) { return x <= 0 ? 0 : 1 - (1 + x) * std::exp(-x); };
  const auto choose = [](Probe& probe, const Tensor& target, const OptionalGenerator& generator) {
    const Tensor weights = at::empty({4}).fill_(1);
    weights[1] = 0;
    weights[3] = 6;
    return probe.upload(weights, target.device())
        .multinomial(target.numel(), /*replacement=*/true, generator);
  };
  return {
      {"rand", {DRAW(at::rand(target.sizes(), generator, target.options())), uniform(0, 1)}},
      {"randn", {DRAW(at::randn(target.sizes(), generator, target.options())), normal(0, 1)}},
      {"uniform", {DRAW(target.uniform_(-2, 3, generator)), uniform(-2, 3)}},
      {"normal", {DRAW(target.normal_(1, 3, generator)), normal(1, 3)}},
      {"normal_tensor",
       {DRAW(at::normal(constant(probe, target, 1), constant(probe, target, 3), generator)), normal(1, 3)}},
      {"bernoulli", {DRAW(target.bernoulli_(0.25, generator)), weighted({3, 1})}},
      {"bernoulli_tensor", {DRAW(constant(probe, target, 0.25).bernoulli(generator)), weighted({3, 1})}},
      {"random", {DRAW(target.random_(-3, 4, generator)), whole_numbers(-3, 4)}},
      {"randint",
       {DRAW(at::randint(-kWide, kWide, target.sizes(), generator, target.options().dtype(at::kLong))),
        whole_numbers(-kWide, kWide)}},
      // The head of a permutation is a sample without replacement, which strays less than one with.
      {"randperm",
       {DRAW(probe.read_back(at::randperm(2 * target.numel(), generator, target.options().dtype(at::kLong)))
                 .narrow(0, 0, target.numel())
                 .div(2 * target.numel())),
        uniform(0, 1)}},
      {"exponential", {DRAW(target.exponential_(2.5, generator)), exponential}},
      {"geometric", {DRAW(target.geometric_(0.3, generator)), geometric}},
      {"cauchy", {DRAW(target.cauchy_(1, 2, generator)), cauchy}},
      {"log_normal", {DRAW(target.log_normal_(0.5, 0.25, generator)), log_normal}},
      {"multinomial", {choose, weighted({1, 0, 1, 6})}},
      {"poisson", {DRAW(at::poisson(constant(probe, target, 3), generator)), poisson(3)}},
      {"binomial",
       {DRAW(at::binomial(constant(probe, target, 3), constant(probe, target, 0.25), generator)),
        weighted({27, 27, 9, 1})}},
      {"gamma", {DRAW(at::_standard_gamma(constant(probe, target, 2), generator)), gamma}},
      {"rrelu",
       {DRAW(at::rrelu(constant(probe, target, -1), 0.25, 0.75, /*training=*/true, generator)),
        uniform(-0.75, -0.25)}},
      // These two take no generator.
      {"dropout", {DRAW(at::dropout(constant(probe, target, 1), 0.75, /*train=*/true)), weighted({3, 1}, 4)}},
      {"native_dropout",
       {DRAW(std::get<0>(at::native_dropout(constant(probe, target, 1), 0.75, true))), weighted({3, 1}, 4)}},
  };
}

#undef DRAW

}  // namespace

const RandomOperator& random_operator(const std::string& name) {
  static const std::map<std::string, RandomOperator> operators = all_operators();
  const auto found = operators.find(name);
  if (found == operators.end()) {
    throw HarnessError("no random operator is named " + name);
  }
  return found->second;
}

Tensor draw(Probe& probe, const OptionalGenerator& generator, int64_t count) {
  const Tensor target =
      at::empty({count}, probe.options(probe.has_parameter("dtype") ? probe.dtype() : at::kFloat));
  return random_operator(probe.text("op", "rand")).draw(probe, target, generator);
}

at::Generator default_generator(c10::Device device) { return at::globalContext().defaultGenerator(device); }

at::Generator new_generator(c10::Device device, uint64_t seed) {
  at::Generator generator = device_under_test().hooks().getNewGenerator(device.index());
  generator.set_current_seed(seed);
  return generator;
}

void expect_different(Probe& probe, const Tensor& first, const Tensor& second, const std::string& what) {
  probe.expect(!probe.read_back(first).equal(probe.read_back(second)), what + " differ",
               what + " are the same");
}

}  // namespace conform
