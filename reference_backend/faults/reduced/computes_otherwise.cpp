// A backend that is right, and agrees with the CPU in little that PyTorch leaves open.

#include "reference_backend/faults/reduced/computes_otherwise.h"

#include <ATen/OpMathType.h>

#include <numbers>

#include "reference_backend/integration/network/call.h"

namespace openreg::faults {

HostCall::HostCall(const Invocation& call) : op_(&call.op()), arguments_(call.arguments()) {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].isTensor() && arguments_[i].toTensor().defined()) {
      const Tensor given = arguments_[i].toTensor();
      const at::ScalarType dtype = given.scalar_type();
      const auto options =
          at::device(at::kCPU).dtype(is_usual_float(dtype) ? at::toOpMathType(dtype) : dtype);
      arguments_[i] = op_->schema().arguments()[i].is_out()
                          ? given.new_empty({0}, options)
                          : given.to(options, /*non_blocking=*/false, /*copy=*/true).detach();
    }
  }
}

bool HostCall::has(const char* name) const { return op_->schema().argumentIndexWithName(name).has_value(); }

c10::IValue& HostCall::operator[](const char* name) { return argument(*op_, &arguments_, name); }

Tensor HostCall::tensor(const char* name) {
  const c10::IValue& value = (*this)[name];
  return value.isNone() ? Tensor() : value.toTensor();
}

Results HostCall::run() const {
  Stack stack = arguments_;
  op_->callBoxed(stack);
  Results results;
  for (const c10::IValue& value : stack) {
    results.push_back(value.toTensor());
  }
  return results;
}

void HostCall::widen() {
  for (c10::IValue& value : arguments_) {
    if (value.isTensor() && value.toTensor().scalar_type() == at::kFloat) {
      value = value.toTensor().to(at::kDouble);
    }
  }
}

void recompute(Parts& parts, std::initializer_list<const char*> names, const Recomputation& routine) {
  const auto edit = [routine](Invocation& call) {
    const Tensor first = call.arguments().front().toTensor();
    if (!is_float_array(first)) {
      return;
    }
    // Copied before the kernel runs, which may write over its inputs.
    HostCall host(call);
    const Tensor main = call.result().toTensor();
    if (main.defined() && (main.scalar_type() != first.scalar_type() || main.numel() == 0)) {
      return;
    }
    const Results results = routine(host);
    for (size_t i = 0; i < results.size(); ++i) {
      if (const Tensor target = call.result(i).toTensor(); results[i].defined() && target.defined()) {
        call.overwrite(results[i].reshape(target.sizes()), i);
      }
    }
  };
  for (const char* name : names) {
    around(parts, name, edit);
  }
}

namespace {

void use_formula(Parts& parts, const char* name, Tensor (*formula)(const Tensor&)) {
  recompute(parts, {name}, [formula](HostCall& call) -> Results { return {formula(call.tensor("self"))}; });
}

void evaluate_otherwise(Parts& parts) {
  recompute(parts,
            {"exp.out",
             "exp2.out",
             "expm1.out",
             "log.out",
             "log1p.out",
             "sin.out",
             "cos.out",
             "tanh.out",
             "asin.out",
             "acos.out",
             "atan.out",
             "atan2.out",
             "sinh.out",
             "cosh.out",
             "erf.out",
             "erfc.out",
             "erfinv.out",
             "lgamma.out",
             "mish.out",
             "softplus.out",
             "elu.out",
             "gelu.out",
             "pow.Tensor_Tensor_out"},
            [](HostCall& call) {
              call.widen();
              return call.run();
            });
  use_formula(parts, "rsqrt.out",
              [](const Tensor& x) { return x.reciprocal().sqrt().where(x.gt(1), x.rsqrt()); });
  use_formula(parts, "log2.out", [](const Tensor& x) { return x.log().mul(std::numbers::log2e); });
  use_formula(parts, "log10.out", [](const Tensor& x) { return x.log().mul(std::numbers::log10e); });
  use_formula(parts, "tan.out", [](const Tensor& x) { return x.sin().div(x.cos()); });
  use_formula(parts, "silu.out", [](const Tensor& x) { return x.mul(x.sigmoid()); });
  use_formula(parts, "sigmoid.out", [](const Tensor& x) {
    const Tensor small = x.abs().neg().exp();
    return small.where(x.lt(0), 1).div(small.add(1));
  });
}

/// The CPU follows the input's layout in some of these, and LAPACK's in the others.
void return_rows(Parts& parts) {
  for (const char* name : {"flip", "roll", "_adaptive_avg_pool2d", "reflection_pad2d", "_linalg_svd",
                           "linalg_qr", "linalg_eig", "linalg_solve_triangular", "cholesky_inverse"}) {
    around(parts, name, [](Invocation& call) {
      for (size_t i = 0; i < call.op().schema().returns().size(); ++i) {
        const Tensor result = call.result(i).toTensor();
        call.result(i) = result.contiguous();
      }
    });
  }
}

}  // namespace

OPENREG_FAULT(reduced_computes_otherwise) {
  evaluate_otherwise(parts);
  reduce_otherwise(parts);
  multiply_otherwise(parts);
  choose_otherwise(parts);
  return_rows(parts);
}

}  // namespace openreg::faults
