// Random number generators: a default one for each device, and any number that the user makes.
//
// PyTorch expects a generator to carry its device and the PrivateUse1 key, and a clone to do so too. Its
// state is a CPU byte tensor, and restoring it must replay the same numbers: checkpointing and fork_rng
// depend on that. Seeding resets the offset. Pickling reads the seed, the offset and the state. Callers
// hold mutex_ around each method. Nothing here initialises the device, so a seeded process may still fork.
#pragma once

#include <ATen/core/Generator.h>

#include <memory>

namespace openreg::reference {

/// Counter-based (Philox): the whole state is a seed and an offset. A kernel reserves its numbers at the
/// call, so they do not depend on when queued work runs.
class Generator : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::Device device);

  void set_current_seed(uint64_t seed) override;
  uint64_t current_seed() const override;
  uint64_t seed() override;
  void set_offset(uint64_t offset) override;
  uint64_t get_offset() const override;
  void set_state(const c10::TensorImpl& state) override;
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override;

  /// Moves past the numbers of one kernel, and returns the offset that they are drawn at.
  virtual uint64_t reserve();

 protected:
  /// Makes the clone with the installed factory, so a subclass need not override this.
  c10::GeneratorImpl* clone_impl() const override;

  uint64_t seed_ = c10::default_rng_seed_val;
  uint64_t offset_ = 0;
};

std::unique_ptr<Generator> make_generator(c10::Device device);

// Behind the hooks. Both use the installed factory, and take -1 for the current device.
at::Generator new_generator(c10::DeviceIndex index);
const at::Generator& default_generator(c10::DeviceIndex index);

}  // namespace openreg::reference
