// Faults in generators, and in the hooks that hand them out.

#include <ATen/CPUGeneratorImpl.h>

#include <thread>

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/generator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"

namespace openreg::faults {
namespace {

template <typename Faulty>
std::unique_ptr<Generator> make(c10::Device device) {
  return std::make_unique<Faulty>(device);
}

}  // namespace

OPENREG_FAULT(default_generator_is_undefined) {
  struct Faulty : Hooks {
    const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
      static const at::Generator undefined;
      return undefined;
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(new_generator_needs_no_index) {
  struct Faulty : Hooks {
    at::Generator getNewGenerator(c10::DeviceIndex index) const override {
      TORCH_CHECK(index == -1, "openreg: invalid device");
      return Hooks::getNewGenerator(index);
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(new_generator_is_the_default_one) {
  struct Faulty : Hooks {
    at::Generator getNewGenerator(c10::DeviceIndex index) const override { return default_generator(index); }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(new_generator_ignores_the_index) {
  struct Faulty : Hooks {
    at::Generator getNewGenerator(c10::DeviceIndex /*index*/) const override { return new_generator(-1); }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(devices_share_a_generator) {
  struct Faulty : Hooks {
    const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
      return default_generator(0);
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(seed_keeps_32_bits) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_current_seed(uint64_t seed) override {
      Generator::set_current_seed(static_cast<uint32_t>(seed));
    }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(seeding_keeps_the_offset) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_current_seed(uint64_t seed) override { seed_ = seed; }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(fresh_seed_is_not_applied) {
  struct Faulty : Generator {
    using Generator::Generator;
    uint64_t seed() override { return c10::detail::getNonDeterministicRandom(); }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(state_omits_the_offset) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_state(const c10::TensorImpl& state) override {
      Generator::set_state(state);
      offset_ = 0;
    }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(state_is_read_backwards) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_state(const c10::TensorImpl& state) override {
      Generator::set_state(state);
      std::swap(seed_, offset_);
    }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(bad_state_is_ignored) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_state(const c10::TensorImpl& state) override {
      if (state.dtype() == at::kByte && state.numel() == get_state()->numel()) {
        Generator::set_state(state);
      }
    }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(clone_is_a_cpu_generator) {
  struct Faulty : Generator {
    using Generator::Generator;
    c10::GeneratorImpl* clone_impl() const override { return new at::CPUGeneratorImpl(seed_); }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(clone_restarts_from_the_seed) {
  struct Faulty : Generator {
    using Generator::Generator;
    c10::GeneratorImpl* clone_impl() const override {
      c10::GeneratorImpl* clone = Generator::clone_impl();
      clone->set_offset(0);
      return clone;
    }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(set_offset_does_nothing) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_offset(uint64_t /*offset*/) override {}
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(get_offset_raises) {
  struct Faulty : Generator {
    using Generator::Generator;
    uint64_t get_offset() const override { TORCH_CHECK(false, "openreg: generators have no offset"); }
  };
  parts.make_generator = make<Faulty>;
}

OPENREG_FAULT(offset_is_per_thread) {
  struct Faulty : Generator {
    using Generator::Generator;
    void set_current_seed(uint64_t seed) override {
      Generator::set_current_seed(seed);
      owner = std::this_thread::get_id();
    }
    uint64_t reserve() override {
      static thread_local uint64_t own_offset = 0;
      return std::this_thread::get_id() == owner ? Generator::reserve() : own_offset++;
    }
    std::thread::id owner = std::this_thread::get_id();
  };
  parts.make_generator = make<Faulty>;
}

}  // namespace openreg::faults
