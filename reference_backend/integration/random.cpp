#include "reference_backend/integration/random.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/normal_cpu_dispatch.h>
#include <ATen/ops/uniform_cpu_dispatch.h>

#include <algorithm>

#include "reference_backend/integration/generator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/capture.h"

namespace openreg::reference {
namespace {

using OptionalGenerator = std::optional<at::Generator>;

// Seeding the CPU's engine would keep only 32 bits, and two kernels of a long run would draw alike.
at::Generator host_generator(uint64_t seed, uint64_t offset) {
  at::Generator host = at::detail::createCPUGenerator();
  auto* impl = host.get<at::CPUGeneratorImpl>();
  at::mt19937 engine = impl->engine();
  at::mt19937_data_pod data = engine.data();
  at::philox_engine philox(seed, /*subsequence=*/offset);
  std::ranges::generate(data.state_, [&philox] { return philox(); });
  engine.set_data(data);
  impl->set_engine(engine);
  return host;
}

// A generator takes part in dispatch, so ours brings even a call on CPU tensors here.
void check_on_device(bool on_device) {
  TORCH_CHECK(on_device, "Expected a 'cpu' device type for generator but found '", c10::kPrivateUse1, "'");
}

OptionalGenerator numbers_for(const OptionalGenerator& generator, c10::Device device) {
  const auto reserve = installed().reserve_numbers;
  return reserve != nullptr ? reserve(generator, device) : generator;
}

/// Queues routine(tensor, host generator).
template <typename Routine>
at::Tensor& launch_random(at::Tensor& self, const OptionalGenerator& generator, Routine routine) {
  check_on_device(self.is_privateuseone());
  at::assert_no_internal_overlap(self);
  {
    // Bad parameters must raise at the call, and before the generator has moved.
    thread_local const at::Generator scratch = at::detail::createCPUGenerator();
    const DeviceSide device_side;
    at::Tensor trial = stand_in(self);
    routine(trial, scratch);
  }
  // A graph runs this at each replay, and so draws new numbers each time.
  runtime::launch_or_capture(
      current_stream(self.device()),
      [routine, generator, device = self.device(), alias = writable_alias(self)](runtime::Stream stream) {
        const OptionalGenerator numbers = numbers_for(generator, device);
        if (alias.numel() > 0) {
          launch(stream, [routine, numbers, target = alias]() mutable { routine(target, numbers); });
        }
      });
  return self;
}

}  // namespace

at::Generator reserve_numbers(const OptionalGenerator& generator, c10::Device device) {
  at::Generator source = generator && generator->defined()
                             ? *generator
                             : at::detail::getPrivateUse1Hooks().getDefaultGenerator(device.index());
  auto* impl = dynamic_cast<Generator*>(source.unsafeGetGeneratorImpl());
  TORCH_CHECK(impl != nullptr, "Expected a '", c10::kPrivateUse1, "' device type for generator but found '",
              source.device().type(), "'");
  const std::lock_guard lock(source.mutex());
  return host_generator(impl->current_seed(), impl->reserve());
}

void replace_generator(const c10::OperatorHandle& op, torch::jit::Stack& stack, c10::Device device) {
  const c10::FunctionSchema& schema = op.schema();
  const auto position = schema.argumentIndexWithName("generator");
  if (!position) {
    return;
  }
  const std::size_t count = schema.arguments().size();
  // Without an index, the device came from no tensor.
  check_on_device(device.is_privateuseone() && device.has_index());
  c10::IValue& argument = torch::jit::peek(stack, *position, count);
  const auto training = schema.argumentIndexWithName("training");
  if (training && !torch::jit::peek(stack, *training, count).toBool()) {
    // Outside training, rrelu draws nothing.
    argument = c10::IValue();
    return;
  }
  argument = numbers_for(argument.toOptional<at::Generator>(), device);
}

// NOLINTBEGIN(performance-unnecessary-value-param): PyTorch fixes these signatures
at::Tensor& uniform(at::Tensor& self, double from, double to, OptionalGenerator generator) {
  return launch_random(self, generator, [from, to](at::Tensor& target, const OptionalGenerator& numbers) {
    at::cpu::uniform_(target, from, to, numbers);
  });
}

at::Tensor& normal(at::Tensor& self, double mean, double deviation, OptionalGenerator generator) {
  return launch_random(self, generator,
                       [mean, deviation](at::Tensor& target, const OptionalGenerator& numbers) {
                         at::cpu::normal_(target, mean, deviation, numbers);
                       });
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace openreg::reference
