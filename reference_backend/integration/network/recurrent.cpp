// The fused LSTM and GRU cells, forward and backward.
//
// On this device PyTorch's recurrent layers do the two matrix products themselves, and leave the rest of
// each step to these kernels, which the CPU lacks. The gates lie side by side: input, forget, candidate,
// output for an LSTM, and reset, update, candidate for a GRU. The last output is a workspace that only the
// backward kernel reads. Either upstream gradient of an LSTM may be absent.

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/zeros_like.h>

#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

using at::Tensor;

constexpr int64_t lstm_gates = 4;
constexpr int64_t gru_gates = 3;

/// The gates, the old state, and the state's share of the candidate.
constexpr int64_t gru_workspace_parts = 5;

/// The (batch, hidden) tensor that sets the sizes and dtype of a call.
Tensor read_state(const Call& call, std::string_view name) {
  Tensor state = call.tensor(name);
  call.check(state.dim() == 2, "expected '", name, "' of 2 dimensions, but got sizes ", state.sizes());
  call.check_floating({name});
  return state;
}

/// Checks a tensor that holds `parts` states side by side.
void check_row(const Call& call, std::string_view name, const Tensor& state, int64_t parts) {
  call.check_sizes(name, {state.size(0), parts * state.size(1)});
  call.check_dtype({name}, state.scalar_type());
}

Tensor empty_row(const Call& call, const Tensor& state, int64_t parts) {
  return call.empty({state.size(0), parts * state.size(1)}, state.scalar_type());
}

Tensor empty_bias_gradient(const Call& call, const Tensor& state, int64_t gates) {
  return call["has_bias"].toBool() ? call.empty({gates * state.size(1)}, state.scalar_type()) : Tensor();
}

void check_gates(const Call& call, const Tensor& state, int64_t gates) {
  check_row(call, "input_gates", state, gates);
  check_row(call, "hidden_gates", state, gates);
  call.check(call.tensor("input_bias").defined() == call.tensor("hidden_bias").defined(),
             "expected both biases or neither");
  call.check_sizes("input_bias", {gates * state.size(1)});
  call.check_sizes("hidden_bias", {gates * state.size(1)});
  call.check_dtype({"input_bias", "hidden_bias"}, state.scalar_type());
}

Tensor with_bias(const Tensor& gates, const Tensor& bias) { return bias.defined() ? gates + bias : gates; }

Tensors lstm_step(const Tensor& sums, const Tensor& old_cell) {
  const Tensors parts = sums.tensor_split(lstm_gates, 1);
  const Tensor input = parts[0].sigmoid();
  const Tensor forget = parts[1].sigmoid();
  const Tensor candidate = parts[2].tanh();
  const Tensor output = parts[3].sigmoid();
  const Tensor cell = (forget * old_cell) + (input * candidate);
  return {output * cell.tanh(), cell, at::cat({input, forget, candidate, output}, 1)};
}

Tensors lstm_gradients(const Tensor& grad_hidden, const Tensor& grad_later_cell, const Tensor& old_cell,
                       const Tensor& cell, const Tensor& workspace) {
  const Tensors parts = workspace.tensor_split(lstm_gates, 1);
  const Tensor& input = parts[0];
  const Tensor& forget = parts[1];
  const Tensor& candidate = parts[2];
  const Tensor& output = parts[3];
  const Tensor squashed = cell.tanh();
  const Tensor grad_cell = at::tanh_backward(grad_hidden * output, squashed) + grad_later_cell;
  const Tensor grad_gates = at::cat(
      {at::sigmoid_backward(grad_cell * candidate, input), at::sigmoid_backward(grad_cell * old_cell, forget),
       at::tanh_backward(grad_cell * input, candidate), at::sigmoid_backward(grad_hidden * squashed, output)},
      1);
  return {grad_gates, grad_cell * forget, grad_gates.sum(0)};
}

Tensors gru_step(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& old_state) {
  const Tensors from_input = input_gates.tensor_split(gru_gates, 1);
  const Tensors from_state = hidden_gates.tensor_split(gru_gates, 1);
  const Tensor reset = (from_input[0] + from_state[0]).sigmoid();
  const Tensor update = (from_input[1] + from_state[1]).sigmoid();
  const Tensor candidate = (from_input[2] + (reset * from_state[2])).tanh();
  return {candidate + (update * (old_state - candidate)),
          at::cat({reset, update, candidate, old_state, from_state[2]}, 1)};
}

Tensors gru_gradients(const Tensor& upstream, const Tensor& workspace) {
  const Tensors parts = workspace.tensor_split(gru_workspace_parts, 1);
  const Tensor& reset = parts[0];
  const Tensor& update = parts[1];
  const Tensor& candidate = parts[2];
  const Tensor& old_state = parts[3];
  const Tensor& state_share = parts[4];
  const Tensor grad_candidate = at::tanh_backward(upstream * (1 - update), candidate);
  const Tensor grad_update = at::sigmoid_backward(upstream * (old_state - candidate), update);
  const Tensor grad_reset = at::sigmoid_backward(grad_candidate * state_share, reset);
  const Tensor grad_input = at::cat({grad_reset, grad_update, grad_candidate}, 1);
  const Tensor grad_hidden = at::cat({grad_reset, grad_update, grad_candidate * reset}, 1);
  return {grad_input, grad_hidden, upstream * update, grad_input.sum(0), grad_hidden.sum(0)};
}

void lstm_cell(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor cell = read_state(call, "cx");
  check_gates(call, cell, lstm_gates);
  const Tensors outputs = {empty_row(call, cell, 1), empty_row(call, cell, 1),
                           empty_row(call, cell, lstm_gates)};
  call.launch(
      {"input_gates", "input_bias", "hidden_gates", "hidden_bias", "cx"}, outputs,
      [](const Tensors& in) { return lstm_step(with_bias(in[0], in[1]) + with_bias(in[2], in[3]), in[4]); });
  call.give_tensors(outputs);
}

void lstm_cell_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  if (!call.tensor("grad_hy").defined() && !call.tensor("grad_cy").defined()) {
    call.give_tensors(Tensors(3));
    return;
  }
  const Tensor cell = read_state(call, "cx");
  for (const char* name : {"grad_hy", "grad_cy", "cy"}) {
    check_row(call, name, cell, 1);
  }
  check_row(call, "workspace", cell, lstm_gates);
  const Tensors outputs = {empty_row(call, cell, lstm_gates), empty_row(call, cell, 1),
                           empty_bias_gradient(call, cell, lstm_gates)};
  call.launch({"grad_hy", "grad_cy", "cx", "cy", "workspace"}, outputs, [](const Tensors& in) {
    const auto or_zeros = [&](const Tensor& grad) { return grad.defined() ? grad : at::zeros_like(in[2]); };
    return lstm_gradients(or_zeros(in[0]), or_zeros(in[1]), in[2], in[3], in[4]);
  });
  call.give_tensors(outputs);
}

void gru_cell(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor state = read_state(call, "hx");
  check_gates(call, state, gru_gates);
  const Tensors outputs = {empty_row(call, state, 1), empty_row(call, state, gru_workspace_parts)};
  call.launch(
      {"input_gates", "input_bias", "hidden_gates", "hidden_bias", "hx"}, outputs,
      [](const Tensors& in) { return gru_step(with_bias(in[0], in[1]), with_bias(in[2], in[3]), in[4]); });
  call.give_tensors(outputs);
}

void gru_cell_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Tensor upstream = read_state(call, "grad_hy");
  check_row(call, "workspace", upstream, gru_workspace_parts);
  const Tensors outputs = {empty_row(call, upstream, gru_gates), empty_row(call, upstream, gru_gates),
                           empty_row(call, upstream, 1), empty_bias_gradient(call, upstream, gru_gates),
                           empty_bias_gradient(call, upstream, gru_gates)};
  call.launch({"grad_hy", "workspace"}, outputs,
              [](const Tensors& in) { return gru_gradients(in[0], in[1]); });
  call.give_tensors(outputs);
}

}  // namespace

void add_recurrent_kernels(Parts& parts) {
  parts.boxed_kernels["_thnn_fused_lstm_cell"] = lstm_cell;
  parts.boxed_kernels["_thnn_fused_lstm_cell_backward_impl"] = lstm_cell_backward;
  parts.boxed_kernels["_thnn_fused_gru_cell"] = gru_cell;
  parts.boxed_kernels["_thnn_fused_gru_cell_backward"] = gru_cell_backward;
}

}  // namespace openreg::reference
