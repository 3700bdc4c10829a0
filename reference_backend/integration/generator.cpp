#include "reference_backend/integration/generator.h"

#include <ATen/EmptyTensor.h>

#include <array>
#include <cstring>
#include <mutex>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/device.h"

namespace openreg::reference {
namespace {

struct State {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

// Offsets count 32-bit numbers, and Philox makes four at a time.
constexpr uint64_t offset_step = 4;

}  // namespace

Generator::Generator(c10::Device device)
    : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

void Generator::set_current_seed(uint64_t seed) {
  seed_ = seed;
  offset_ = 0;
}

uint64_t Generator::current_seed() const { return seed_; }

uint64_t Generator::seed() {
  const uint64_t fresh = c10::detail::getNonDeterministicRandom();
  set_current_seed(fresh);
  return fresh;
}

void Generator::set_offset(uint64_t offset) { offset_ = offset; }

uint64_t Generator::get_offset() const { return offset_; }

void Generator::set_state(const c10::TensorImpl& state) {
  at::detail::check_rng_state(state);
  TORCH_CHECK(state.numel() == sizeof(State), "openreg: an RNG state has ", sizeof(State),
              " bytes, but this one has ", state.numel());
  State restored;
  std::memcpy(&restored, state.data(), sizeof(State));
  seed_ = restored.seed;
  offset_ = restored.offset;
}

c10::intrusive_ptr<c10::TensorImpl> Generator::get_state() const {
  const State state{.seed = seed_, .offset = offset_};
  const at::TensorBase bytes = at::detail::empty_cpu({int64_t{sizeof(State)}}, at::kByte);
  std::memcpy(bytes.mutable_data_ptr(), &state, sizeof(State));
  return bytes.getIntrusivePtr();
}

uint64_t Generator::reserve() { return std::exchange(offset_, offset_ + offset_step); }

c10::GeneratorImpl* Generator::clone_impl() const {
  std::unique_ptr<Generator> clone = installed().make_generator(device_);
  clone->seed_ = seed_;
  clone->offset_ = offset_;
  return clone.release();
}

std::unique_ptr<Generator> make_generator(c10::Device device) { return std::make_unique<Generator>(device); }

at::Generator new_generator(c10::DeviceIndex index) {
  std::unique_ptr<c10::GeneratorImpl> generator = installed().make_generator(device_at(resolve_index(index)));
  return at::Generator(c10::intrusive_ptr<c10::GeneratorImpl>(std::move(generator)));
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  static std::array<std::once_flag, runtime::max_devices> made;
  static auto* const generators = new std::array<at::Generator, runtime::max_devices>;
  const c10::DeviceIndex device = resolve_index(index);
  at::Generator& generator = generators->at(device);
  std::call_once(made.at(device), [&] {
    generator = new_generator(device);
    generator.seed();
  });
  return generator;
}

}  // namespace openreg::reference
