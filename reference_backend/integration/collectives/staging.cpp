#include "reference_backend/integration/collectives/staging.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/copy_native.h>
#include <c10/core/StreamGuard.h>

#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/parts.h"

namespace openreg::reference {

at::Tensor Staging::download(const at::Tensor& input) const {
  const at::Tensor host = at::detail::empty_cpu(input.sizes(), input.scalar_type());
  return installed().kernels.copy_from(input, host, /*non_blocking=*/false);
}

void Staging::deliver(runtime::Stream side, std::function<void()> await,
                      const std::vector<Delivery>& deliveries) const {
  // The current stream may still have to write the outputs, or read what they held.
  make_wait(side, current_stream(device_at(side.device)));
  std::vector<Delivery> aliases;
  aliases.reserve(deliveries.size());
  for (const auto& [host, output] : deliveries) {
    aliases.push_back({host, writable_alias(output)});
    record_use(output.storage().data_ptr(), to_torch(side));
  }
  launch(side, [await = std::move(await), aliases = std::move(aliases)]() mutable {
    await();
    for (auto& [host, output] : aliases) {
      at::native::copy_(output, host);
    }
  });
}

void Staging::join(const runtime::Event& delivered, c10::Device device) const {
  delivered.block(current_stream(device));
}

c10::intrusive_ptr<c10::ivalue::Future> Staging::future_of(const std::vector<at::Tensor>& outputs,
                                                           runtime::Stream side) const {
  // A future that knows its devices records an event on their current streams when it is completed.
  const c10::StreamGuard guard(to_torch(side));
  auto future = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(),
                                                         std::vector{device_at(side.device)});
  future->markCompleted(outputs);
  return future;
}

}  // namespace openreg::reference
