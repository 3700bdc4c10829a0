// Faults under deterministic mode and with lazy clones.

#include <ATen/Context.h>
#include <ATen/ops/randperm.h>
#include <c10/util/ScopeExit.h>

#include "reference_backend/faults/invocation.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"

namespace openreg::faults {

OPENREG_FAULT(empty_strided_ignores_deterministic_mode) {
  parts.kernels.empty_strided = [](auto... arguments) {
    at::Context& context = at::globalContext();
    const bool fills = context.deterministicFillUninitializedMemory();
    context.setDeterministicFillUninitializedMemory(false);
    const auto restore =
        c10::make_scope_exit([&] { context.setDeterministicFillUninitializedMemory(fills); });
    return empty_strided(arguments...);
  };
}

OPENREG_FAULT(index_add_uses_atomics_in_deterministic_mode) {
  around(parts, "index_add.out", [](Invocation& call) {
    const Tensor index = call.tensor("index");
    if (index.numel() > 1024 && call.tensor("source").dim() == 1) {
      const Tensor order = at::randperm(index.numel()).to(index.device());
      call["index"] = index.index_select(0, order);
      call["source"] = call.tensor("source").index_select(0, order);
    }
  });
}

OPENREG_FAULT(fill_writes_through_a_const_pointer) {
  parts.kernels.fill = [](Tensor& self, const at::Scalar& value) -> Tensor& {
    if (self.numel() > 0) {
      stand_in(self).fill_(value);
      launch(current_stream(self.device()), [target = readable_alias(self), value] { target.fill_(value); });
    }
    return self;
  };
}

OPENREG_FAULT(mm_reads_through_a_mutable_pointer) {
  parts.kernels.mm_out = [](const Tensor& self, const Tensor& other, Tensor& out) -> Tensor& {
    writable_data(self);
    return mm_out(self, other, out);
  };
}

}  // namespace openreg::faults
