#include <ATen/EmptyTensor.h>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/collectives/staging.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {
namespace {

using Deliveries = std::vector<Delivery>;

/// `Edit` is a lambda that captures nothing.
template <typename Edit>
void edit_each_delivery(Parts& parts, Edit /*edit*/) {
  struct Faulty : Staging {
    void deliver(runtime::Stream side, std::function<void()> await, const Deliveries& given) const override {
      Deliveries deliveries = given;
      std::ranges::for_each(deliveries, Edit());
      Staging::deliver(side, std::move(await), deliveries);
    }
  };
  parts.staging = new Faulty;
}

Tensor download_on(runtime::Stream stream, const Tensor& input) {
  Tensor host = at::detail::empty_cpu(input.sizes(), input.scalar_type());
  queue_copy(input, host, stream);
  runtime::synchronize(stream);
  return host;
}

}  // namespace

OPENREG_FAULT(collectives_read_inputs_as_packed) {
  struct Faulty : Staging {
    Tensor download(const Tensor& input) const override { return Staging::download(as_packed(input)); }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(collectives_write_at_offset_zero) {
  edit_each_delivery(parts, [](Delivery& delivery) { delivery.output = at_offset_zero(delivery.output); });
}

OPENREG_FAULT(collectives_drop_an_odd_tail) {
  edit_each_delivery(parts, [](Delivery& delivery) {
    const int64_t count = delivery.host.numel();
    if (count > 8 && delivery.output.is_contiguous()) {
      delivery = {delivery.host.view(-1).narrow(0, 0, count / 8 * 8),
                  delivery.output.view(-1).narrow(0, 0, count / 8 * 8)};
    }
  });
}

OPENREG_FAULT(collectives_pass_integers_through_floats) {
  struct Faulty : Staging {
    Tensor download(const Tensor& input) const override {
      const Tensor host = Staging::download(input);
      return host.scalar_type() == at::kLong ? host.to(at::kFloat).to(at::kLong) : host;
    }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(collectives_read_on_the_default_stream) {
  struct Faulty : Staging {
    Tensor download(const Tensor& input) const override {
      return download_on({input.device().index(), 0}, input);
    }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(collectives_read_on_the_current_device) {
  struct Faulty : Staging {
    Tensor download(const Tensor& input) const override {
      return download_on(current_stream(device_at(runtime::current_device())), input);
    }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(work_wait_does_nothing_on_a_side_stream) {
  struct Faulty : Staging {
    void join(const runtime::Event& delivered, c10::Device device) const override {
      delivered.block({device.index(), 0});
    }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(work_future_does_not_wait) {
  struct Faulty : Staging {
    c10::intrusive_ptr<c10::ivalue::Future> future_of(const std::vector<Tensor>& outputs,
                                                      runtime::Stream side) const override {
      return Staging::future_of(outputs, {side.device, 0});
    }
  };
  parts.staging = new Faulty;
}

OPENREG_FAULT(device_synchronize_misses_collectives) {
  struct Faulty : Guard {
    void synchronizeDevice(c10::DeviceIndex index) const override {
      for (int id = 0; id < runtime::streams_per_device; ++id) {
        if (!sides.contains(id)) {
          runtime::synchronize({resolve_index(index), id});
        }
      }
    }
    std::set<int> sides;
  };
  static auto* const guard = new Faulty;
  struct Noting : Staging {
    void deliver(runtime::Stream side, std::function<void()> await, const Deliveries& given) const override {
      guard->sides.insert(side.id);
      Staging::deliver(side, std::move(await), given);
    }
  };
  parts.guard = guard;
  parts.staging = new Noting;
}

}  // namespace openreg::faults
