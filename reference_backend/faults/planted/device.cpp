#include "reference_backend/runtime/device.h"

#include <atomic>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"

namespace openreg::faults {

OPENREG_FAULT(unchecked_set_device_does_nothing) {
  struct Faulty : Guard {
    void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(exchange_device_returns_the_new_one) {
  struct Faulty : Guard {
    c10::Device exchangeDevice(c10::Device device) const override {
      setDevice(device);
      return getDevice();
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(current_device_is_global) {
  static std::atomic<int> current = 0;
  struct Faulty : Guard {
    c10::Device getDevice() const override { return device_at(current); }
    void setDevice(c10::Device device) const override { current = resolve_index(device.index()); }
    void uncheckedSetDevice(c10::Device device) const noexcept override { current = device.index(); }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(synchronize_switches_device) {
  struct Faulty : Guard {
    void synchronizeDevice(c10::DeviceIndex index) const override {
      setDevice(device_at(index));
      Guard::synchronizeDevice(index);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(reports_float64_but_refuses_it) {
  parts.kernels.empty = [](auto sizes, auto dtype, auto... options) {
    TORCH_CHECK_TYPE(dtype != at::kDouble, "openreg: the device cannot hold float64");
    return empty(sizes, dtype, options...);
  };
}

OPENREG_FAULT(empty_strided_ignores_the_index) {
  parts.kernels.empty_strided = [](auto sizes, auto strides, auto dtype, auto layout, auto /*device*/,
                                   auto pin) {
    return empty_strided(sizes, strides, dtype, layout, std::nullopt, pin);
  };
}

OPENREG_FAULT(no_index_means_device_zero) {
  parts.kernels.empty = [](auto sizes, auto dtype, auto layout, auto device, auto... options) {
    return empty(sizes, dtype, layout, device && device->has_index() ? device : device_at(0), options...);
  };
}

OPENREG_FAULT(fallback_uploads_to_the_current_device) {
  parts.fallback = [](const c10::OperatorHandle& op, Stack* stack) {
    fall_back_to_cpu(op, stack);
    if (!op.schema().is_mutable() && op.schema().returns().size() == 1 && stack->back().isTensor()) {
      stack->back() = stack->back().toTensor().to(installed().guard->getDevice());
    }
  };
  parts.boxed_kernels["cumsum"] = parts.fallback;
}

OPENREG_FAULT(casting_copy_switches_device) {
  parts.kernels.copy_from = OPENREG_COPY {
    if (is_within(source, destination) && source.dtype() != destination.dtype()) {
      installed().guard->setDevice(destination.device());
    }
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(failed_copy_switches_device) {
  parts.kernels.copy_from = OPENREG_COPY {
    const auto& guard = *installed().guard;
    const c10::Device previous = guard.exchangeDevice((source.is_cpu() ? destination : source).device());
    copy_from(source, destination, non_blocking);
    guard.setDevice(previous);
    return destination;
  };
}

OPENREG_FAULT(missing_device_becomes_device_zero) {
  struct Faulty : Guard {
    void setDevice(c10::Device device) const override {
      Guard::setDevice(device.index() < deviceCount() ? device : device_at(0));
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(stream_of_missing_device_aborts) {
  struct Faulty : Guard {
    c10::Stream getStream(c10::Device device) const override {
      if (device.index() >= deviceCount()) {
        std::abort();
      }
      return Guard::getStream(device);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(add_accepts_host_tensors) {
  parts.boxed_kernels["add.Tensor"] = [](const c10::OperatorHandle& op, Stack* stack) {
    c10::IValue& other = argument(op, stack, "other");
    if (other.toTensor().dim() > 0 && other.toTensor().is_cpu()) {
      other = other.toTensor().to(argument(op, stack, "self").toTensor().device());
    }
    fall_back_to_cpu(op, stack);
  };
}

OPENREG_FAULT(pointer_belongs_to_the_current_device) {
  struct Faulty : Hooks {
    at::Device getDeviceFromPtr(void* /*data*/) const override { return installed().guard->getDevice(); }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(empty_ignores_the_index) {
  parts.kernels.empty = [](at::IntArrayRef sizes, auto dtype, auto layout,
                           std::optional<at::Device> /*device*/,
                           auto... rest) { return empty(sizes, dtype, layout, std::nullopt, rest...); };
}

OPENREG_FAULT(lone_device_answers_to_every_index) { edit_empty_ignores_the_index(parts); }

OPENREG_FAULT(set_device_only_checks_its_argument) {
  struct Faulty : Guard {
    void setDevice(c10::Device device) const override { resolve_index(device.index()); }
    c10::Device exchangeDevice(c10::Device device) const override { return Guard().exchangeDevice(device); }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(blocks_of_the_first_device_have_no_index) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      c10::DataPtr block = Allocator::allocate(bytes);
      if (block.device().index() == 0) {
        block.unsafe_set_device(c10::kPrivateUse1);
      }
      return block;
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(add_fetches_from_other_devices) {
  parts.kernels.add_out = [](const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                             at::Tensor& out) -> at::Tensor& {
    const auto here = [&](const at::Tensor& input) {
      return input.is_cpu() ? input : input.to(out.device());
    };
    return add_out(here(self), here(other), alpha, out);
  };
}

}  // namespace openreg::faults
