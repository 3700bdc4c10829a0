#include "harness/operators/execute/twin.h"

#include "harness/base/errors.h"
#include "harness/numerics/transfer.h"

namespace conform {
namespace {

size_t count_outs(const c10::OperatorHandle& op) {
  return std::ranges::count_if(op.schema().arguments(), &c10::Argument::is_out);
}

void call_on_copies(const c10::OperatorHandle& op, Values& arguments, c10::Device device) {
  std::vector<std::pair<at::Tensor, at::Tensor>> written;
  for (size_t index = 0; index < arguments.size(); ++index) {
    arguments[index] =
        arguments[index].isDevice() ? device : map_tensors(arguments[index], [&](const at::Tensor& host) {
          at::Tensor copy = upload(packed(host), device);
          if (is_written(op.schema().arguments()[index])) {
            written.emplace_back(host, copy);
          }
          return copy;
        });
  }
  op.callBoxed(arguments);
  for (const auto& [host, copy] : written) {
    (host.sizes() == copy.sizes() ? host : host.resize_(copy.sizes())).copy_(download(copy));
  }
  for (c10::IValue& result : arguments) {
    result = map_tensors(result, [&](const at::Tensor& tensor) {
      const auto own =
          std::ranges::find_if(written, [&](const auto& pair) { return pair.second.is_same(tensor); });
      return own == written.end() ? download(tensor) : own->first;
    });
  }
}

}  // namespace

void Twin::call(const c10::OperatorHandle& own, Values& arguments) const {
  if (!op) {
    call_on_copies(own, arguments, device);
    return;
  }
  const Values outs = torch::jit::pop(arguments, count_outs(*op) == 0 ? count_outs(own) : 0);
  for (const c10::Argument& further : at::ArrayRef(op->schema().arguments()).slice(arguments.size())) {
    arguments.push_back(further.default_value().value_or(c10::IValue()));
  }
  op->callBoxed(arguments);
  for (size_t index = 0; index < outs.size(); ++index) {
    const at::Tensor& out = outs[index].toTensor();
    const at::Tensor result = arguments.at(index).toTensor();
    arguments[index] = (out.sizes() == result.sizes() ? out : out.resize_(result.sizes())).copy_(result);
  }
}

bool lacks_oracle(const c10::OperatorHandle& op, const OperatorParameters& parameters) {
  const auto is_open = [](const WrittenCall& written) {
    return !written.call.contains("returns") && !written.call.value("raises", false);
  };
  return op.operator_name().getNamespace() != "aten" && parameters.twin.empty() &&
         !op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU) &&
         std::ranges::any_of(parameters.calls, is_open);
}

std::optional<Twin> twin_of(const c10::OperatorHandle& op, const OperatorParameters& parameters,
                            const Target& target) {
  Twin twin{.device = target.device};
  if (parameters.twin.empty()) {
    return lacks_oracle(op, parameters) ? std::optional(twin) : std::nullopt;
  }
  std::string name = parameters.twin;
  if (!parameters.twin_file.empty()) {
    twin.function = parameters.twin;
    std::tie(name, twin.source) =
        target.runtime.define_twin(parameters.twin_file, twin.function, c10::str(op.schema()));
  }
  twin.op = find_operator(name);
  if (!twin.op || twin.op->schema().arguments().size() < op.schema().arguments().size()) {
    throw HarnessError("the twin " + name + (twin.op ? " takes fewer arguments" : " is not an operator"));
  }
  return twin;
}

}  // namespace conform
