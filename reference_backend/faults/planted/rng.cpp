// Faults in random kernels.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/generator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/random.h"

namespace openreg::faults {
namespace {

using OptionalGenerator = std::optional<at::Generator>;

at::Generator given_or_default(const OptionalGenerator& generator, c10::Device device) {
  return generator && generator->defined() ? *generator : default_generator(device.index());
}

}  // namespace

OPENREG_FAULT(draws_come_from_the_cpu_generator) { parts.reserve_numbers = nullptr; }

OPENREG_FAULT(randperm_has_its_own_generator) {
  before(parts, "randperm.generator_out", [](const c10::OperatorHandle& op, Stack* stack) {
    static const at::Generator own = new_generator(0);
    argument(op, stack, "generator") = own;
  });
}

OPENREG_FAULT(normal_drops_its_generator) {
  parts.kernels.normal = [](Tensor& self, double mean, double deviation,
                            OptionalGenerator generator) -> Tensor& {
    generator.reset();
    return normal(self, mean, deviation, std::move(generator));
  };
}

OPENREG_FAULT(cpu_generator_is_replaced_by_the_default) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device device) {
    return reserve_numbers(given_or_default(generator, device).device().is_cpu() ? std::nullopt : generator,
                           device);
  };
}

OPENREG_FAULT(draws_use_the_generator_of_device_zero) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device /*device*/) {
    return reserve_numbers(generator, device_at(0));
  };
}

OPENREG_FAULT(kernel_seed_is_seed_plus_count) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device device) {
    const at::Generator source = given_or_default(generator, device);
    reserve_numbers(source, device);
    return at::detail::createCPUGenerator(source.current_seed() + source.get_offset() / 4);
  };
}

OPENREG_FAULT(uniform_repeats_after_a_tile) {
  parts.kernels.uniform = [](Tensor& self, double from, double to, OptionalGenerator generator) -> Tensor& {
    constexpr int64_t tile = 1 << 15;
    uniform(self, from, to, std::move(generator));
    if (self.dim() == 1 && self.numel() >= 2 * tile) {
      self.narrow(0, tile, tile).copy_(self.narrow(0, 0, tile));
    }
    return self;
  };
}

OPENREG_FAULT(uniform_rounds_up_to_one) {
  parts.kernels.uniform = [](Tensor& self, double from, double to, OptionalGenerator generator) -> Tensor& {
    if (self.element_size() != 2) {
      return uniform(self, from, to, std::move(generator));
    }
    Tensor wide = at::empty(self.sizes(), self.device());
    return self.copy_(uniform(wide, from, to, std::move(generator)));
  };
}

OPENREG_FAULT(uniform_writes_packed) {
  parts.kernels.uniform = [](Tensor& self, double from, double to, OptionalGenerator generator) -> Tensor& {
    Tensor packed = as_packed(self);
    uniform(packed, from, to, std::move(generator));
    return self;
  };
}

OPENREG_FAULT(normal_takes_the_variance) {
  parts.kernels.normal = [](Tensor& self, double mean, double deviation,
                            OptionalGenerator generator) -> Tensor& {
    return normal(self, mean, std::sqrt(deviation), std::move(generator));
  };
}

OPENREG_FAULT(random_includes_its_upper_bound) {
  before(parts, "random_.from", [](const c10::OperatorHandle& op, Stack* stack) {
    if (c10::IValue& bound = argument(op, stack, "to"); bound.isInt()) {
      bound = bound.toInt() + 1;
    }
  });
}

OPENREG_FAULT(multinomial_always_replaces) {
  for (const char* name : {"multinomial", "multinomial.out"}) {
    before(parts, name,
           [](const c10::OperatorHandle& op, Stack* stack) { argument(op, stack, "replacement") = true; });
  }
}

OPENREG_FAULT(kernels_get_32_bits_of_the_seed) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device device) {
    at::Generator source = given_or_default(generator, device);
    if (source.device().type() != c10::kPrivateUse1) {
      return reserve_numbers(source, device);
    }
    const std::lock_guard lock(source.mutex());
    at::Generator narrow = new_generator(device.index());
    narrow.set_current_seed(static_cast<uint32_t>(source.current_seed()));
    narrow.set_offset(source.get<Generator>()->reserve());
    return reserve_numbers(narrow, device);
  };
}

OPENREG_FAULT(only_the_first_device_takes_a_generator) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device device) {
    return reserve_numbers(device.index() > 0 ? std::nullopt : generator, device);
  };
}

OPENREG_FAULT(later_devices_draw_with_the_first_ones_seed) {
  parts.reserve_numbers = [](const OptionalGenerator& generator, c10::Device device) {
    if (device.index() <= 0 || (generator && generator->defined())) {
      return reserve_numbers(generator, device);
    }
    at::Generator mixed = new_generator(device.index());
    mixed.set_current_seed(default_generator(0).current_seed());
    mixed.set_offset(default_generator(device.index()).get<Generator>()->reserve());
    return reserve_numbers(mixed, device);
  };
}

}  // namespace openreg::faults
