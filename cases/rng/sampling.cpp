// The numbers themselves. Any algorithm will do, so nothing is compared with the CPU's values.

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/randperm.h>

#include "cases/rng/draws.h"
#include "harness/numerics/layout.h"
#include "harness/probe/threads.h"

namespace conform {
namespace {

using at::Tensor;

/// Shows a distribution function that is off by 0.03 anywhere.
constexpr int64_t kSampleSize = 1 << 14;

void seed_if_possible(const Probe& probe) {
  if (probe.has("generator")) {
    default_generator(probe.device()).set_current_seed(probe.seed());
  }
}

void expect_passes(Probe& probe, const std::optional<std::string>& objection, const std::string& claim) {
  probe.expect(!objection, claim, objection.value_or(""));
}

void expect_unrelated(Probe& probe, const std::vector<Tensor>& draws) {
  std::vector<Tensor> samples;
  samples.reserve(draws.size());
  for (const Tensor& drawn : draws) {
    samples.push_back(probe.read_back(drawn));
  }
  expect_passes(probe, test_no_repeats(at::cat(samples)), "no run of values comes twice");
  expect_passes(probe, test_independence(samples[0], samples[1]), "the first two draws are independent");
}

double rounding_of(at::ScalarType dtype) {
  if (dtype == at::kBFloat16) {
    return 0x1p-7;
  }
  return dtype == at::kHalf ? 0x1p-10 : 0x1p-20;
}

}  // namespace

CONFORM_PROBE(follows_distribution) {
  seed_if_possible(probe);
  probe.step(c10::str("drawing ", kSampleSize, " values"));
  const Tensor sample = probe.read_back(draw(probe, std::nullopt, kSampleSize));
  const Distribution& law = random_operator(probe.text("op")).distribution;
  expect_passes(probe, test_distribution(sample, law, rounding_of(sample.scalar_type())),
                "the values follow the operator's distribution");
  probe.expect(sample.isfinite().all().item<bool>(), "every value is finite");
  expect_different(probe, draw(probe), draw(probe), "two draws in a row");
}

// Rounding a float32 draw to 16 bits gives 1 once in 512 or 4096 values.
CONFORM_PROBE(rand_stays_below_one) {
  seed_if_possible(probe);
  const Tensor sample =
      probe.step("rand", [&] { return probe.read_back(draw(probe, std::nullopt, 1 << 17)); });
  const auto least = sample.min().item<double>();
  const auto most = sample.max().item<double>();
  probe.expect(least >= 0 && most < 1, "every value lies in [0, 1)",
               c10::str("they range from ", least, " to ", most));
}

CONFORM_PROBE(chooses_each_once) {
  seed_if_possible(probe);
  for (const int64_t count : {1, 7, 3001}) {
    probe.step(c10::str(probe.text("op"), " of ", count, " items"));
    const Tensor chosen =
        probe.text("op") == "randperm"
            ? at::randperm(count, probe.options(at::kLong))
            : probe.upload(probe.host_small({count})).multinomial(count, /*replacement=*/false);
    probe.expect_same(std::get<0>(probe.read_back(chosen).sort()), at::arange(count),
                      "the items, once sorted");
  }
}

// Draws of unequal lengths show an offset that moves by less than a kernel used.
CONFORM_PROBE(calls_are_independent) {
  seed_if_possible(probe);
  std::vector<Tensor> draws;
  probe.step("drawing several times in a row");
  for (const int64_t count : {8192, 8192, 7, 70001, 33, 1024}) {
    draws.push_back(draw(probe, std::nullopt, count));
  }
  expect_unrelated(probe, draws);
}

CONFORM_PROBE(seeds_are_independent) {
  std::vector<Tensor> draws;
  probe.step("drawing twice after each of four neighbouring seeds");
  for (uint64_t seed = 0; seed < 4; ++seed) {
    default_generator(probe.device()).set_current_seed(probe.seed() % 1000 + seed);
    draws.push_back(at::cat({probe.read_back(draw(probe, std::nullopt, 2048)),
                             probe.read_back(draw(probe, std::nullopt, 2048))}));
  }
  expect_unrelated(probe, draws);
}

CONFORM_PROBE(devices_are_independent) {
  std::vector<Tensor> draws;
  probe.step("drawing on two devices, each seeded with its rank");
  for (const c10::Device device : {probe.device(), probe.other_device()}) {
    default_generator(device).set_current_seed(probe.seed() % 1000 + draws.size());
    draws.push_back(at::empty({4096}, device).uniform_());
  }
  expect_unrelated(probe, draws);
}

CONFORM_PROBE(threads_are_independent) {
  constexpr int kThreads = 4;
  seed_if_possible(probe);
  // A missing operator is recognised only on the probe's own thread.
  draw(probe);
  std::vector<Tensor> draws(kThreads);
  const at::TensorOptions options = probe.options();
  probe.step("drawing on four threads at once");
  on_threads(kThreads, [&](int thread) {
    std::vector<Tensor> parts(16);
    for (Tensor& part : parts) {
      part = at::empty({256}, options).uniform_().cpu();
    }
    draws[thread] = at::cat(parts);
  });
  expect_unrelated(probe, draws);
}

CONFORM_PROBE(draw_fills_the_view) {
  // No operator of the case's matrix can draw this.
  constexpr double kUntouched = -1000;
  seed_if_possible(probe);
  const Layout layout = layout_named(probe.text("layout"), {24, 20});
  const std::string name = probe.text("op");
  const RandomOperator& op = random_operator(name);
  const Tensor before = at::empty(layout.parent_sizes).fill_(kUntouched);
  const Tensor parent = probe.upload(before);
  probe.step("drawing into a view: " + layout.describe(),
             [&] { op.draw(probe, layout.view(parent), std::nullopt); });
  const Tensor after = probe.read_back(parent);
  const Tensor inside = layout.view(after);
  probe.expect_equal(inside.eq(kUntouched).sum().item<int64_t>(), 0,
                     "the count of the view's unwritten elements");
  expect_passes(probe, test_distribution(inside, op.distribution, rounding_of(at::kFloat)),
                "the view follows the operator's distribution");
  inside.fill_(kUntouched);
  probe.expect_same(after, before, "the parent outside the view");
}

}  // namespace conform
