// Generators: their seeds and states, and which one an operator draws from.

#include "cases/rng/draws.h"
#include "harness/device/device.h"

namespace conform {
namespace {

using at::Tensor;

/// Backends whose engine has a 32-bit seed, as the CPU's does, still tell this from its neighbours.
uint64_t small_seed(const Probe& probe) { return probe.seed() % 1000000007; }

at::Generator generator_of_kind(const Probe& probe) {
  const std::string kind = probe.text("kind");
  if (kind == "new") {
    return new_generator(probe.device(), small_seed(probe));
  }
  at::Generator generator = default_generator(probe.device());
  generator.set_current_seed(small_seed(probe));
  return kind == "clone" ? generator.clone() : generator;
}

/// Draws as a user of that kind of generator would: the default one is not passed.
Tensor draw_from(Probe& probe, const at::Generator& generator) {
  return draw(probe, probe.text("kind") == "default" ? std::nullopt : OptionalGenerator(generator));
}

}  // namespace

CONFORM_PROBE(has_new_generators) {
  at::Generator generator;
  probe.step("getNewGenerator");
  if (!probe.is_implemented([&] { generator = new_generator(probe.device(), 1); })) {
    probe.absent("getNewGenerator is not implemented");
  }
  probe.expect(generator.defined(), "there is a new generator");
}

CONFORM_PROBE(generator_has_its_device) {
  const at::Generator generator =
      probe.step("making the generator", [&] { return generator_of_kind(probe); });
  probe.expect(same_device(generator.device(), probe.device()), "the generator is on " + probe.device().str(),
               "it is on " + generator.device().str());
}

CONFORM_PROBE(new_generators_are_separate) {
  default_generator(probe.device()).set_current_seed(1);
  probe.step("making and seeding two generators");
  const at::Generator first = new_generator(probe.device(), 2);
  const at::Generator second = new_generator(probe.device(), 3);
  probe.expect_equal(default_generator(probe.device()).current_seed(), 1U, "the default generator's seed");
  probe.expect_equal(first.current_seed(), 2U, "the first one's seed");
  probe.expect_equal(second.current_seed(), 3U, "the second one's seed");
}

CONFORM_PROBE(seed_is_reported) {
  at::Generator generator = default_generator(probe.device());
  for (const uint64_t seed : {uint64_t{0}, uint64_t{42}, (uint64_t{1} << 40) + 5, ~uint64_t{0}}) {
    probe.step(c10::str("seeding with ", seed), [&] { generator.set_current_seed(seed); });
    probe.expect_equal(default_generator(probe.device()).current_seed(), seed, "current_seed()");
  }
}

CONFORM_PROBE(fresh_seed_is_used) {
  at::Generator generator = default_generator(probe.device());
  probe.step("seed(), three times");
  const std::array seeds = {generator.seed(), generator.seed(), generator.seed()};
  probe.expect(seeds[0] != seeds[1] || seeds[1] != seeds[2], "seed() picks a new seed each time");
  probe.expect_equal(generator.current_seed(), seeds[2], "current_seed()");
  const Tensor first = draw(probe);
  generator.set_current_seed(seeds[2]);
  probe.expect_same(draw(probe), first, "a draw after seeding with what seed() returned");
}

// The count is odd, so that a spare normal value kept across the seeding shows.
CONFORM_PROBE(seed_replays) {
  const auto draw_after = [&](uint64_t seed) {
    probe.step(c10::str("drawing after seeding the default generator with ", seed));
    default_generator(probe.device()).set_current_seed(seed);
    return draw(probe);
  };
  const Tensor first = draw_after(small_seed(probe));
  const Tensor again = draw_after(small_seed(probe));
  const Tensor other = draw_after(small_seed(probe) + 1);
  probe.expect_same(again, first, "the second draw with the same seed");
  expect_different(probe, first, other, "draws with different seeds");
}

CONFORM_PROBE(every_bit_of_a_seed_counts) {
  const uint64_t seed = small_seed(probe);
  default_generator(probe.device()).set_current_seed(seed);
  const Tensor first = draw(probe);
  for (unsigned bit = 0; bit < 64; ++bit) {
    probe.step(c10::str("drawing after seeding with bit ", bit, " turned"));
    default_generator(probe.device()).set_current_seed(seed ^ (uint64_t{1} << bit));
    expect_different(probe, first, draw(probe), "draws with seeds that differ in one bit");
  }
}

// Saving straight after seeding would miss a state that holds only the seed.
CONFORM_PROBE(state_replays) {
  at::Generator generator = generator_of_kind(probe);
  draw_from(probe, generator);
  draw_from(probe, generator);
  const Tensor state = probe.step("get_state after two draws", [&] { return generator.get_state(); });
  probe.expect(state.is_cpu() && state.scalar_type() == at::kByte, "the state is a byte tensor on the CPU");
  const Tensor third = draw_from(probe, generator);
  at::Generator restored = probe.text("kind") == "new" ? new_generator(probe.device(), 0) : generator;
  restored.set_current_seed(small_seed(probe) + 1);
  // Saving again must not disturb the first state.
  generator.get_state();
  for (int time = 0; time < 2; ++time) {
    probe.step("set_state", [&] { restored.set_state(state); });
    probe.expect_same(draw_from(probe, restored), third, "the draw after it");
    probe.expect_equal(restored.current_seed(), small_seed(probe), "current_seed()");
  }
}

CONFORM_PROBE(bad_state_is_refused) {
  at::Generator generator = default_generator(probe.device());
  const Tensor state = generator.get_state();
  generator.set_state(state);
  probe.expect_raises("set_state with a float tensor", [&] { generator.set_state(state.to(at::kFloat)); });
  probe.expect_raises("set_state with 3 bytes", [&] { generator.set_state(state.narrow(0, 0, 3)); });
}

CONFORM_PROBE(clone_continues) {
  const at::Generator original = new_generator(probe.device(), small_seed(probe));
  draw(probe, original);
  const at::Generator clone =
      probe.step("cloning a generator after a draw", [&] { return original.clone(); });
  const Tensor from_clone = draw(probe, clone);
  draw(probe, clone);
  probe.expect_same(from_clone, draw(probe, original), "the clone's next draw, against the original's");
}

// The CPU's generator, which some backends extend, refuses offsets with a plain error.
CONFORM_PROBE(has_generator_offset) {
  at::Generator generator = default_generator(probe.device());
  generator.set_current_seed(small_seed(probe));
  uint64_t before = 0;
  probe.step("get_offset");
  if (probe.attempt([&] { before = generator.get_offset(); })) {
    probe.absent("get_offset raises");
  }
  draw(probe);
  if (generator.get_offset() == before) {
    probe.absent("drawing does not move the offset");
  }
  probe.expect(generator.get_offset() > before, "drawing moves the offset forwards");
}

CONFORM_PROBE(offset_replays) {
  at::Generator generator = default_generator(probe.device());
  generator.set_current_seed(small_seed(probe));
  draw(probe);
  const uint64_t offset = generator.get_offset();
  const Tensor second = draw(probe);
  probe.step("set_offset to where it was before a draw", [&] { generator.set_offset(offset); });
  probe.expect_equal(generator.get_offset(), offset, "get_offset()");
  probe.expect_same(draw(probe), second, "the draw after it");
}

CONFORM_PROBE(explicit_generator_is_used) {
  std::vector<Tensor> draws;
  for (const uint64_t global_seed : {1, 2}) {
    std::array bystanders = {default_generator(probe.device()), default_generator(c10::kCPU)};
    for (at::Generator& bystander : bystanders) {
      bystander.set_current_seed(global_seed);
    }
    const std::array states = {bystanders[0].get_state(), bystanders[1].get_state()};
    const at::Generator generator = new_generator(probe.device(), small_seed(probe));
    probe.step("drawing twice with a generator of the device");
    draws.push_back(draw(probe, generator));
    expect_different(probe, draws.back(), draw(probe, generator), "two draws in a row");
    probe.expect_same(bystanders[0].get_state(), states[0], "the state of the device's default generator");
    probe.expect_same(bystanders[1].get_state(), states[1], "the state of the CPU's generator");
  }
  probe.expect_same(draws[1], draws[0], "the draw of an equal generator, under another global seed");
}

CONFORM_PROBE(cpu_generator_is_untouched) {
  const Tensor before = default_generator(c10::kCPU).get_state();
  probe.step("drawing on the device", [&] { probe.read_back(draw(probe)); });
  probe.expect_same(default_generator(c10::kCPU).get_state(), before, "the state of the CPU's generator");
}

CONFORM_PROBE(cpu_generator_is_refused) {
  draw(probe, default_generator(probe.device()));
  probe.expect_raises("drawing on the device with a CPU generator",
                      [&] { probe.read_back(draw(probe, probe.generator())); });
}

CONFORM_PROBE(each_device_has_a_generator) {
  probe.step("seeding each device differently");
  default_generator(probe.device()).set_current_seed(1);
  default_generator(probe.other_device()).set_current_seed(2);
  probe.expect_equal(default_generator(probe.device()).current_seed(), 1U, "the device's seed");
  probe.expect_equal(default_generator(probe.other_device()).current_seed(), 2U, "the other device's seed");
  for (const c10::Device device : {probe.device(), probe.other_device()}) {
    probe.step("asking with no index, while " + device.str() + " is current");
    probe.guard().setDevice(device);
    probe.expect_equal(default_generator(device_type()).current_seed(),
                       default_generator(device).current_seed(), "the generator's seed");
  }
}

CONFORM_PROBE(draw_uses_its_own_device) {
  std::vector<Tensor> draws;
  for (const uint64_t other_seed : {1, 2}) {
    at::Generator other = default_generator(probe.other_device());
    default_generator(probe.device()).set_current_seed(small_seed(probe));
    other.set_current_seed(other_seed);
    const Tensor state = other.get_state();
    draws.push_back(probe.step("drawing on " + probe.device().str(), [&] { return draw(probe); }));
    probe.expect_same(other.get_state(), state, "the state of the other device's generator");
  }
  probe.expect_same(draws[1], draws[0], "the draw, with only the other device's seed changed");
}

}  // namespace conform
