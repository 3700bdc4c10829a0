#include "reference_backend/integration/network/attention_choice.h"

#include "reference_backend/integration/compat.h"
// After compat.h, which settles the layout of a stub.
#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>

#include "reference_backend/integration/network/call.h"

namespace openreg::reference {
namespace {

using at::Tensor;

/// A build may leave the fused kernels out.
bool has_fused_kernel() {
  return installed().boxed_kernels.contains("_scaled_dot_product_fused_attention_overrideable");
}

int64_t choose_path(const Tensor& query, const Tensor& key, const Tensor& value,
                    const std::optional<Tensor>& mask, double dropout, bool causal,
                    std::optional<double> /*scale*/, bool /*grouped_queries*/) {
  const at::Context& context = at::globalContext();
  // The math path is the one that refuses a mask together with is_causal.
  const bool masked_twice = causal && mask.has_value() && mask->defined();
  if (context.userEnabledOverrideableSDP() && has_fused_kernel() && dropout == 0 && !masked_twice &&
      is_usual_float(query.scalar_type()) && has_fused_sizes(query, key, value)) {
    return static_cast<int64_t>(at::SDPBackend::overrideable);
  }
  TORCH_CHECK(context.userEnabledMathSDP(),
              "openreg: no enabled attention backend takes these arguments. Enable SDPBackend.MATH; "
              "SDPBackend.OVERRIDEABLE needs 4-D inputs with equal batches and heads, and no dropout");
  return static_cast<int64_t>(at::SDPBackend::math);
}

void report_path(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  call.give({choose_path(call.tensor("query"), call.tensor("key"), call.tensor("value"),
                         call.tensor("attn_mask"), call["dropout_p"].toDouble(), call["is_causal"].toBool(),
                         call["scale"].toOptional<double>(), call["enable_gqa"].toBool())});
}

}  // namespace

bool has_fused_sizes(const Tensor& query, const Tensor& key, const Tensor& value) {
  const auto suits = [&](const Tensor& tensor) {
    return !tensor.is_nested() && tensor.dim() == 4 && tensor.sym_numel() != 0 &&
           tensor.sym_size(0) == query.sym_size(0) && tensor.sym_size(1) == query.sym_size(1);
  };
  return suits(query) && suits(key) && suits(value) && key.sym_size(3) == query.sym_size(3) &&
         key.sym_size(2) == value.sym_size(2);
}

void add_attention_choice(Parts& parts) {
  parts.boxed_kernels["_fused_sdp_choice"] = report_path;
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_path);
}

}  // namespace openreg::reference
