// Batch norm in steps, between which SyncBatchNorm exchanges statistics with the other processes.
//
// The CPU has none of these kernels. PyTorch expects statistics of 16-bit inputs in float32, and the
// inverse standard deviation from the biased variance. Gathering updates running_mean and running_var in
// place, the latter with the unbiased variance, although the schema marks neither as mutated.

#include <ATen/OpMathType.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/full.h>

#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

using at::Tensor;

/// Checks the input, and the named tensors that have a value for each of its channels.
Tensor read_input(const Call& call, std::initializer_list<std::string_view> per_channel) {
  Tensor input = call.tensor("input");
  call.check(input.dim() >= 2, "expected an input of (batch, channels, ...), but got sizes ", input.sizes());
  call.check_floating({"input"});
  call.check_floating(per_channel);
  for (const std::string_view name : per_channel) {
    call.check_sizes(name, {input.size(1)});
  }
  return input;
}

Tensor empty_statistic(const Call& call, const Tensor& input) {
  return call.empty({input.size(1)}, at::toOpMathType(input.scalar_type()));
}

/// With the channels last, a value for each channel broadcasts.
Tensor swap_channels(const Tensor& tensor) { return tensor.transpose(1, -1); }

/// A column for each channel.
Tensor columns(const Tensor& tensor) { return swap_channels(tensor).flatten(0, -2); }

Tensor weighted(const Tensor& tensor, const Tensor& weight) {
  return weight.defined() ? tensor * weight : tensor;
}

Tensor inverse_deviation(const Tensor& variance, double epsilon) {
  const Tensor padded = variance + epsilon;
  return padded.rsqrt().masked_fill(padded == 0, 0);
}

void statistics(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor input = read_input(call, {});
  const Tensors outputs = {empty_statistic(call, input), empty_statistic(call, input)};
  call.launch({"input"}, outputs, [epsilon = call["eps"].toDouble()](const Tensors& in) -> Tensors {
    const Tensor values = columns(in[0]);
    const Tensor mean = values.mean(0);
    return {mean, inverse_deviation((values - mean).square().mean(0), epsilon)};
  });
  call.give_tensors(outputs);
}

/// Merges the statistics of several processes, a row for each.
struct Gathering {
  double momentum;
  double epsilon;

  Tensor blend(const Tensor& running, const Tensor& latest) const {
    return running.defined() ? (running * (1 - momentum)) + (latest * momentum) : Tensor();
  }

  Tensors operator()(const Tensors& in, const Tensor& counts) const {
    const Tensor& means = in[0];
    const Tensor variances = in[1].pow(-2) - epsilon;
    const Tensor shares = counts.to(means.scalar_type()).reshape({-1, 1});
    const Tensor total = shares.sum();
    // A process with an empty batch has no statistics to add, whatever its row holds.
    const auto summed = [&](const Tensor& rows) {
      return (rows * shares).masked_fill(shares == 0, 0).sum(0);
    };
    const Tensor mean = summed(means) / total;
    const Tensor squares = summed(variances + (means - mean).square());
    return {mean, inverse_deviation(squares / total, epsilon), blend(in[2], mean),
            blend(in[3], squares / (total - 1))};
  }
};

/// The merged mean and inverse deviation, and the two running statistics.
Tensors gathering_outputs(const Call& call) {
  const Tensor means = call.tensor("mean");
  call.check(means.dim() == 2, "expected 'mean' of (processes, channels), but got sizes ", means.sizes());
  call.check_floating({"mean", "invstd", "running_mean", "running_var"});
  call.check_sizes("invstd", means.sizes());
  call.check_sizes("running_mean", {means.size(1)});
  call.check_sizes("running_var", {means.size(1)});
  return {empty_statistic(call, means), empty_statistic(call, means), call.tensor("running_mean"),
          call.tensor("running_var")};
}

Gathering read_gathering(const Call& call) {
  return {.momentum = call["momentum"].toDouble(), .epsilon = call["eps"].toDouble()};
}

void gather(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensors outputs = gathering_outputs(call);
  call.launch({"mean", "invstd", "running_mean", "running_var"}, outputs,
              [merge = read_gathering(call), count = call["count"].toInt()](const Tensors& in) {
                return merge(in, at::full({in[0].size(0)}, count));
              });
  call.give_tensors({outputs[0], outputs[1]});
}

void gather_with_counts(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensors outputs = gathering_outputs(call);
  call.check(call.tensor("counts").numel() == call.tensor("mean").size(0),
             "expected a count for each row of 'mean'");
  call.launch({"mean", "invstd", "running_mean", "running_var", "counts"}, outputs,
              [merge = read_gathering(call)](const Tensors& in) { return merge(in, in[4]); });
  call.give_tensors({outputs[0], outputs[1]});
}

void normalize(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor input = read_input(call, {"weight", "bias", "mean", "invstd"});
  const bool has_out = op.schema().overload_name() == "out";
  const Tensor output = has_out ? call.output(input.sizes(), input.scalar_type()) : at::empty_like(input);
  call.launch({"input", "mean", "invstd", "weight", "bias"}, {output}, [](const Tensors& in) -> Tensors {
    const Tensor scaled = weighted((swap_channels(in[0]) - in[1]) * in[2], in[3]);
    return {swap_channels(in[4].defined() ? scaled + in[4] : scaled)};
  });
  call.give_tensors({output});
}

void backward_sums(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor input = read_input(call, {"mean", "invstd", "weight"});
  call.check_sizes("grad_out", input.sizes());
  call.check_floating({"grad_out"});
  const Tensor mean = call.tensor("mean");
  const Tensor weight = call.tensor("weight");
  const auto output = [&](const char* wanted, const Tensor& like) {
    return call[wanted].toBool() ? call.empty(like.sizes(), like.scalar_type()) : Tensor();
  };
  const Tensor& parameter = weight.defined() ? weight : mean;
  const Tensors outputs = {output("input_g", mean), output("input_g", mean), output("weight_g", parameter),
                           output("bias_g", parameter)};
  call.launch({"grad_out", "input", "mean", "invstd"}, outputs, [](const Tensors& in) -> Tensors {
    const Tensor upstream = columns(in[0]);
    const Tensor sum = upstream.sum(0);
    const Tensor centered_sum = (upstream * (columns(in[1]) - in[2])).sum(0);
    return {sum, centered_sum, centered_sum * in[3], sum};
  });
  call.give_tensors(outputs);
}

Tensors input_gradient(const Tensors& in) {
  const Tensor upstream = swap_channels(in[0]);
  const Tensor centered = swap_channels(in[1]) - in[2];
  const Tensor& invstd = in[3];
  const Tensor through_statistics = (in[5] + (centered * invstd.square() * in[6])) / in[7].sum();
  return {swap_channels(weighted((upstream - through_statistics) * invstd, in[4]))};
}

void backward_input(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor input = read_input(call, {"mean", "invstd", "weight", "sum_dy", "sum_dy_xmu"});
  call.check_sizes("grad_out", input.sizes());
  call.check_floating({"grad_out"});
  const Tensors outputs = {at::empty_like(input)};
  call.launch({"grad_out", "input", "mean", "invstd", "weight", "sum_dy", "sum_dy_xmu", "count"}, outputs,
              input_gradient);
  call.give_tensors(outputs);
}

}  // namespace

void add_batch_norm_kernels(Parts& parts) {
  parts.boxed_kernels["batch_norm_stats"] = statistics;
  parts.boxed_kernels["batch_norm_gather_stats"] = gather;
  parts.boxed_kernels["batch_norm_gather_stats_with_counts"] = gather_with_counts;
  parts.boxed_kernels["batch_norm_elemt"] = normalize;
  parts.boxed_kernels["batch_norm_elemt.out"] = normalize;
  parts.boxed_kernels["batch_norm_backward_reduce"] = backward_sums;
  parts.boxed_kernels["batch_norm_backward_elemt"] = backward_input;
}

}  // namespace openreg::reference
