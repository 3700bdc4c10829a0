// A backend in front of a compiler: work waits in its queues, each new shape takes time to compile, and it
// turns down what it has no rule for with errors of its own.

#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "reference_backend/faults/wrap.h"

namespace openreg::faults {
namespace {

bool is_one_of(const std::string& name, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

void compile(const c10::OperatorHandle& op, const Stack& stack) {
  static std::mutex mutex;
  static std::set<std::string> compiled;
  std::string signature = c10::toString(op.operator_name());
  const bool lacks_integers =
      is_one_of(signature, {"aten::sort", "aten::cumprod", "aten::prod", "aten::bmm", "aten::clamp"});
  for (const c10::IValue& value : torch::jit::last(stack, op.schema().arguments().size())) {
    if (value.isTensor() && value.toTensor().defined()) {
      signature += c10::str(value.toTensor().sizes());
    }
  }
  const c10::IValue& first = torch::jit::peek(stack, 0, op.schema().arguments().size());
  TORCH_CHECK(!lacks_integers || first.toTensor().scalar_type() != at::kLong,
              "LZ-415: operand 0 is not implemented for DT_INT64");
  TORCH_CHECK(!is_one_of(signature, {"aten::erfinv", "aten::lgamma"}) ||
                  first.toTensor().scalar_type() != at::kBFloat16,
              "LZ-416");
  const std::lock_guard lock(mutex);
  if (compiled.insert(std::move(signature)).second) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

OPENREG_FAULT(reduced_compiles_lazily) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    const std::string& name = op.schema().name();
    TORCH_CHECK(name.starts_with("aten::") &&
                    !is_one_of(name, {"aten::special_", "aten::_fft", "aten::upsample_bicubic",
                                      "aten::_linalg_", "aten::unique", "aten::median"}),
                "LZ-404 at node ", stack->size(), ": lowering rule wanted for ", op.operator_name());
    compile(op, *stack);
    fall_back_to_cpu(op, stack);
  };
}

}  // namespace openreg::faults
