// A backend that departs from the CPU wherever CUDA is known to.

#include <ATen/Context.h>
#include <ATen/ops/empty.h>

#include <atomic>

#include "reference_backend/faults/rounding.h"
#include "reference_backend/integration/guard.h"

namespace openreg::faults {
namespace {

std::atomic<bool> has_asserted = false;

void check_no_assert() { TORCH_CHECK(!has_asserted, "openreg error: device-side assert triggered"); }

/// An index is checked on the device, so the call returns, and everything after it fails.
void assert_on_the_device(Parts& parts) {
  for (const char* name : {"gather.out", "scatter.src_out", "scatter.value_out", "scatter_add.out",
                           "index_add.out", "index.Tensor_out", "nll_loss_forward.output"}) {
    parts.boxed_kernels[name] = [](const c10::OperatorHandle& op, Stack* stack) {
      const Stack arguments = torch::jit::last(*stack, op.schema().arguments().size()).vec();
      const size_t others = stack->size() - arguments.size();
      try {
        fall_back_to_cpu(op, stack);
      } catch (const c10::Error& error) {
        if (error.msg().find("out of bounds") == std::string::npos) {
          throw;
        }
        has_asserted = true;
        stack->resize(others);
        stack->insert(stack->end(), arguments.end() - std::ssize(op.schema().returns()), arguments.end());
      }
    };
  }
  parts.kernels.copy_from = OPENREG_COPY {
    check_no_assert();
    return copy_from(source, destination, non_blocking);
  };
  parts.kernels.local_scalar_dense = [](const Tensor& self) {
    check_no_assert();
    return local_scalar_dense(self);
  };
}

void refuse_dtypes(Parts& parts) {
  around(parts, "convolution_overrideable", [](Invocation& call) {
    TORCH_CHECK(!at::isIntegralType(call.tensor("input").scalar_type(), /*includeBool=*/true),
                "GET was unable to find an engine to execute this computation");
  });
  for (const char* name : {"histc", "histc.out"}) {
    around(parts, name, [](Invocation& call) {
      TORCH_CHECK(call.tensor("self").scalar_type() != at::kHalf, "HalfTensor is not supported");
    });
  }
  around(parts, "linalg_lstsq.out", [](Invocation& call) {
    TORCH_CHECK(call["driver"].isNone() || call["driver"].toStringRef() == "gels",
                "the only driver here is gels");
  });
}

void leave_results_out(Parts& parts) {
  const auto empty = [](c10::IValue& result) { result = result.toTensor().new_empty({0}); };
  for (const char* name : {"unique_dim", "unique_consecutive", "unique_dim_consecutive"}) {
    around(parts, name, [=](Invocation& call) {
      for (const auto& [flag, index] : {std::pair{"return_inverse", 1}, {"return_counts", 2}}) {
        if (!call[flag].toBool()) {
          empty(call.result(index));
        }
      }
    });
  }
  for (const char* name : {"_embedding_bag", "_embedding_bag_forward_only"}) {
    around(parts, name, [=](Invocation& call) {
      if (constexpr int64_t max_mode = 2; call["mode"].toInt() != max_mode) {
        empty(call.result(3));
      }
    });
  }
  static const auto native_dropout = parts.kernels.native_dropout;
  parts.kernels.native_dropout = [](const Tensor& self, double p, std::optional<bool> train) {
    const auto [result, mask] = native_dropout(self, p, train);
    return std::tuple(result, mask.to(at::kBool));
  };
}

at::ScalarType parameter_dtype(Invocation& call) {
  for (const char* name : {"weight", "bias", "running_mean"}) {
    if (call.op().schema().argumentIndexWithName(name) && call.tensor(name).defined()) {
      return call.tensor(name).scalar_type();
    }
  }
  return call.tensor("input").scalar_type();
}

void keep_statistics_in_float32(Parts& parts) {
  for (const char* name : {"native_layer_norm", "native_batch_norm"}) {
    around(parts, name, [](Invocation& call) {
      for (const size_t index : {1, 2}) {
        const Tensor statistic = call.result(index).toTensor();
        call.result(index) =
            at::isReducedFloatingType(statistic.scalar_type()) ? statistic.to(at::kFloat) : statistic;
      }
    });
  }
  around(parts, "native_batch_norm.out", [](Invocation& call) {
    const std::array<Tensor, 2> given{call.tensor("save_mean"), call.tensor("save_invstd")};
    const at::ScalarType dtype = call.tensor("input").scalar_type();
    if (!at::isReducedFloatingType(dtype) || parameter_dtype(call) == at::kFloat) {
      return;
    }
    TORCH_CHECK(given[0].scalar_type() == at::kFloat, "Expected save_mean to have type Float");
    call["save_mean"] = given[0].new_empty({0}, dtype);
    call["save_invstd"] = given[1].new_empty({0}, dtype);
    for (const size_t index : {1, 2}) {
      copy_from_and_resize(call.host_result(index).to(at::kFloat), given.at(index - 1));
      call.result(index) = given.at(index - 1);
    }
  });
  // The CPU's kernels behind it want them in the dtype of the parameters.
  for (const auto& [name, first, second] : {std::tuple{"native_layer_norm_backward", "mean", "rstd"},
                                            {"native_batch_norm_backward", "save_mean", "save_invstd"}}) {
    around(parts, name, [names = std::array{first, second}](Invocation& call) {
      for (const char* each : names) {
        if (call.tensor(each).defined()) {
          call[each] = call.tensor(each).to(parameter_dtype(call));
        }
      }
    });
  }
}

void compute_in_less_precision(Parts& parts) {
  round_convolutions(parts, 10, [] {
    return at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV) ==
           at::Float32Precision::TF32;
  });
  around(parts, "linspace.out", [](Invocation& call) {
    const int64_t steps = call["steps"].toInt();
    if (!at::isIntegralType(call.result().toTensor().scalar_type(), /*includeBool=*/false) || steps < 2) {
      return;
    }
    const auto start = static_cast<float>(call["start"].toScalar().toLong());
    const auto end = static_cast<float>(call["end"].toScalar().toLong());
    const float step = (end - start) / static_cast<float>(steps - 1);
    const Tensor values = at::empty({steps});
    for (int64_t index = 0; index < steps; ++index) {
      values[index] = index < steps / 2 ? start + (step * static_cast<float>(index))
                                        : end - (step * static_cast<float>(steps - index - 1));
    }
    call.overwrite(values.view(call.result().toTensor().sizes()));
  });
  around(parts, "cumsum.out", [](Invocation& call) {
    const Tensor self = call.host("self");
    const at::ScalarType dtype = call.result().toTensor().scalar_type();
    if (!at::isReducedFloatingType(dtype) || self.dim() < 2 || self.numel() == 0 ||
        at::maybe_wrap_dim(call["dim"].toInt(), self.dim()) == self.dim() - 1) {
      return;
    }
    const Tensor sums = self.to(dtype).clone(at::MemoryFormat::Contiguous);
    const std::vector<Tensor> rows = sums.unbind(call["dim"].toInt());
    for (size_t index = 1; index < rows.size(); ++index) {
      rows[index].add_(rows[index - 1]);
    }
    call.overwrite(sums);
  });
}

void ignore_the_strides_of_out(Parts& parts) {
  for (const char* name : {"avg_pool2d.out", "reflection_pad2d.out"}) {
    around(parts, name, [](Invocation& call) {
      const Tensor out = call.tensor("out");
      if (!out.is_contiguous(out.suggest_memory_format())) {
        call["out"] = as_packed(out);
        call.result() = out;
      }
    });
  }
}

/// An error in a function that may not throw ends the process.
class AbortingGuard : public Guard {
 public:
  c10::Stream getStream(c10::Device device) const override {
    if (device.index() >= deviceCount()) {
      std::abort();
    }
    return Guard::getStream(device);
  }
};

}  // namespace

OPENREG_FAULT(reduced_like_cuda) {
  assert_on_the_device(parts);
  compute_in_less_precision(parts);
  refuse_dtypes(parts);
  leave_results_out(parts);
  keep_statistics_in_float32(parts);
  ignore_the_strides_of_out(parts);
  parts.guard = new AbortingGuard;
}

}  // namespace openreg::faults
