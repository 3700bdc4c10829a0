// A library that leaves its name to whoever loads it, and has no allocator until it is initialised.

#include "reference_backend/faults/fault.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/hooks.h"

namespace openreg::faults {
namespace {

class HooksThatRegisterTheAllocator : public Hooks {
 public:
  explicit HooksThatRegisterTheAllocator(c10::Allocator* allocator) : allocator_(allocator) {}

  void init() const override {
    Hooks::init();
    c10::SetAllocator(c10::kPrivateUse1, allocator_);
    // The other parts look for it there.
    const_cast<Parts&>(installed()).allocator = allocator_;
  }

 private:
  c10::Allocator* allocator_;
};

}  // namespace

OPENREG_FAULT(reduced_unnamed) {
  parts.name.clear();
  // Their registry knows a device by its name.
  parts.make_graph = nullptr;
  parts.hooks = new HooksThatRegisterTheAllocator(std::exchange(parts.allocator, nullptr));

  // PyTorch does not run init() before a C++ program makes its first tensor.
  parts.kernels.empty = [](auto... arguments) {
    lazy_init();
    return empty(arguments...);
  };
  parts.kernels.empty_strided = [](auto... arguments) {
    lazy_init();
    return empty_strided(arguments...);
  };
}

}  // namespace openreg::faults
