#include "harness/operators/reproduce/script.h"

#include <nlohmann/json.hpp>

#include "harness/base/text.h"
#include "harness/numerics/compare.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/execute/call_observer.h"
#include "harness/operators/reproduce/literals.h"

namespace conform {
namespace {

using at::Tensor;
using Words = std::vector<std::string>;

/// The statements that make the invocation's tensors t0, t1..., in the order of its slots.
std::string tensor_statements(const Invocation& invocation, const std::vector<Slot>& slots,
                              std::string* data) {
  const Observation layout = Executor::stated(invocation.call);
  std::string text;
  for (size_t index = 0; index < layout.buffers.size(); ++index) {
    text +=
        c10::str("    b", index, " = on.buffer(", values_literal(layout.buffers[index].before, data), ")\n");
  }
  for (size_t index = 0; index < slots.size(); ++index) {
    const Tensor tensor = invocation.call.tensor(slots[index]);
    const size_t buffer = layout.arguments[index].buffer;
    std::string view = c10::str("b", buffer);
    if (!tensor.is_same(layout.buffers[buffer].before)) {
      view += c10::str(".as_strided(", tensor.sizes(), ", ", tensor.strides(), ", ", tensor.storage_offset(),
                       ")");
      view += c10::str(tensor.is_conj() ? ".conj()" : "", tensor.is_neg() ? "._neg_view()" : "");
    }
    const bool is_leaf = std::ranges::find(invocation.leaves, index) != invocation.leaves.end();
    text +=
        c10::str("    t", index, " = on.argument(", view, is_leaf ? ".detach().requires_grad_()" : "", ")\n");
  }
  return text;
}

std::string call_literal(const c10::FunctionSchema& schema, const Values& values,
                         const std::function<std::string(size_t argument, const Tensor&)>& name_tensor) {
  Words arguments;
  for (size_t index = 0; index < values.size(); ++index) {
    const c10::Argument& parameter = schema.arguments()[index];
    const std::string text =
        literal(values[index], parameter.real_type(), std::bind_front(name_tensor, index));
    arguments.push_back(parameter.kwarg_only() ? parameter.name() + "=" + text : text);
  }
  return "(" + join(arguments, ", ") + ")";
}

/// The function that makes the same calls as a derivation, so that each is written once.
class DerivationWriter : private CallObserver::Listener {
 public:
  explicit DerivationWriter(std::string* data) : data_(data) {}

  std::string write(const Derivation& derivation) {
    for (size_t index = 0; index < derivation.example.size(); ++index) {
      named_.emplace_back(derivation.example[index], c10::str("r[", index, "]"));
    }
    Tensor derived;
    {
      const at::RecordFunctionGuard listening;
      const CallObserver observer(*this, /*with_outputs=*/true);
      derived = derivation.compute(derivation.example);
    }
    return "def derive(r):\n" + text_ + "    return " + name_tensor(derived) + "\n\n\n";
  }

 private:
  CallObserver::OnEnd begin(const at::RecordFunction& call) override {
    const c10::FunctionSchema schema = call.operator_schema().value();
    const std::string arguments =
        call_literal(schema, Values(call.inputs().begin(), call.inputs().end()),
                     [&](size_t /*argument*/, const Tensor& tensor) { return name_tensor(tensor); });
    return [this, expression = operator_literal(schema.operator_name()) + arguments](
               const at::RecordFunction& ended, bool /*raised*/) {
      Words names;
      for (const c10::IValue& output : ended.outputs()) {
        names.push_back(add(output.isTensor() ? output.toTensor() : Tensor()));
      }
      text_ += "    " + join(names, ", ") + " = " + expression + "\n";
    };
  }

  std::string add(const Tensor& tensor) {
    return named_.emplace_back(tensor, c10::str("v", named_.size())).second;
  }

  std::string name_tensor(const Tensor& tensor) {
    const auto known =
        std::ranges::find_if(named_, [&](const auto& entry) { return entry.first.is_same(tensor); });
    if (known != named_.end()) {
      return known->second;
    }
    const std::string name = add(tensor);
    text_ += "    " + name + " = values(" + values_literal(tensor, data_) + ")\n";
    return name;
  }

  std::vector<std::pair<Tensor, std::string>> named_;
  std::string text_;
  std::string* data_;
};

std::string twin_literal(const Twin& twin, const c10::OperatorHandle& own) {
  if (!twin.op) {
    return "on_copies(" + operator_literal(own.operator_name()) + ", DEVICES[0])";
  }
  std::string text = twin.function.empty() ? operator_literal(twin.op->operator_name())
                                           : "TWINS[" + quoted_text(twin.function) + "]";
  const auto outs = std::ranges::count_if(own.schema().arguments(), &c10::Argument::is_out);
  return outs > 0 && !twin.op->schema().is_mutable() ? c10::str("with_outs(", text, ", ", outs, ")") : text;
}

/// A twin's file runs in a namespace of its own.
std::string twin_statements(const Twin* twin) {
  if (twin == nullptr || twin->source.empty()) {
    return "";
  }
  std::string text = "TWINS = {\"__name__\": \"twins\"}\nexec(\n";
  for (const std::string& line : split(twin->source, '\n')) {
    text += "    " + quoted_text(line + "\n") + "\n";
  }
  return text + "    , TWINS)\n\n\n";
}

std::string call_statement(const Call& call, const std::vector<Slot>& slots, const Twin* twin,
                           std::string* data) {
  size_t next_slot = 0;
  const std::string arguments =
      call_literal(call.op.schema(), call.arguments, [&](size_t argument, const Tensor& tensor) {
        return call.on_host[argument] || next_slot == slots.size()
                   ? "values(" + values_literal(tensor, data) + ")"
                   : c10::str("t", next_slot++);
      });
  std::string op = operator_literal(call.op.operator_name());
  std::string text;
  if (call.returns) {
    Words results;
    for (const c10::IValue& result : *call.returns) {
      results.push_back(literal(result, c10::NumberType::get(), [&](const Tensor& tensor) {
        return "values(" + values_literal(tensor, data) + ")";
      }));
    }
    text = "    if on.is_reference:\n        return [" + join(results, ", ") + "]\n";
  } else if (twin != nullptr) {
    op = "(" + twin_literal(*twin, call.op) + " if on.is_reference else " + op + ")";
  }
  return text + "    return " + op + arguments + "\n";
}

std::string function_of(const std::string& name, const Invocation& invocation, const Twin* twin,
                        std::string* data) {
  const std::vector<Slot> slots = invocation.call.slots();
  return "def " + name + "(on):\n" + tensor_statements(invocation, slots, data) +
         call_statement(invocation.call, slots, twin, data) + "\n\n";
}

/// Of a large result, only some of the elements that were wrong are compared.
Words allowance_options(const Finding& finding, std::string* data) {
  constexpr int64_t most_listed = 256;
  if (!finding.allowed.defined()) {
    return {};
  }
  const Tensor allowed = finding.allowed.to(at::kFloat).reshape(-1);
  if (allowed.numel() < kLeastPeriodic || !finding.wrong.defined()) {
    return {"allowed=" + elements_literal(allowed, data)};
  }
  const Tensor wrong = finding.wrong.reshape(-1).nonzero().view(-1);
  const Tensor listed = wrong.slice(0, 0, wrong.numel(), (wrong.numel() / most_listed) + 1);
  return {"positions=" + elements_literal(listed, data),
          "allowed=" + elements_literal(allowed.take(listed), data)};
}

}  // namespace

std::string describe_call(const Call& call) {
  Words arguments;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const c10::IValue& value = call.arguments[index];
    if (value.isNone() || value.isDevice()) {
      continue;
    }
    const std::string text = literal(value, call.parameter(index).real_type(), [&](const Tensor& tensor) {
      const std::string place =
          is_plain(tensor) ? ""
                           : c10::str(" strides ", tensor.strides(), " offset ", tensor.storage_offset());
      // A program's own values stay out of the reports.
      const bool is_shown = !call.is_live && tensor.numel() == 1 && tensor.is_cpu();
      return describe_shape(tensor) + place + (tensor.is_conj() ? " conj" : "") +
             (tensor.is_neg() ? " neg" : "") + (call.on_host[index] ? " on the CPU" : "") +
             (is_shown ? " holding " + number_literal(tensor.item()) : "");
    });
    arguments.push_back(call.parameter(index).name() + "=" + text);
  }
  return head(name_of_operator(call.op.operator_name()) + "(" + join(arguments, ", ") + ")", 1500);
}

std::string write_script(const Invocation& invocation, const Finding& finding, const Twin* twin,
                         std::string* data) {
  Words options{"call", "DEVICES", quoted_text(name_of(finding.claim.check))};
  if (finding.claim.index > 0) {
    options.push_back(c10::str("index=", finding.claim.index));
  }
  if (!invocation.leaves.empty()) {
    options.push_back("upstream=" + quoted_text(name_of(invocation.upstream)));
  }
  if (invocation.writes_through) {
    options.emplace_back("writes_through=True");
  }
  if (invocation.on_other_device) {
    options.emplace_back("on_other_device=True");
  }
  if (finding.derivation.compute) {
    options.emplace_back("derive=derive");
  }
  for (const auto& [key, value] : finding.settings.items()) {
    options.push_back(key + "=" +
                      (value.is_number_float() ? real_literal(value.get<double>()) : value.dump()));
  }
  if (const std::optional<Tiling>& tiling = invocation.tiling) {
    options.push_back(c10::str("tiling=Tiling(", tiling->period, ", ", tiling->length, ", ",
                               tiling->pads ? "True" : "False", ", ", finding.period_start, ")"));
  }
  if (invocation.second_derivatives) {
    options.emplace_back("second_derivatives=True");
  }
  if (!invocation.poisoned_blocks.empty()) {
    options.push_back(c10::str("poisoned_blocks=", at::IntArrayRef(invocation.poisoned_blocks)));
  }
  if (invocation.repeats > 1) {
    options.push_back(
        c10::str("repeats=", invocation.repeats, invocation.two_threads ? ", two_threads=True" : ""));
  }
  std::string functions = twin_statements(twin);
  Words earlier;
  for (const Call& call : invocation.earlier) {
    functions +=
        function_of(earlier.emplace_back(c10::str("earlier", earlier.size())), {.call = call}, twin, data);
  }
  if (!earlier.empty()) {
    options.push_back("earlier=" + list_literal(earlier));
  }
  std::ranges::copy(allowance_options(finding, data), std::back_inserter(options));
  return functions + function_of("call", invocation, twin, data) +
         (finding.derivation.compute ? DerivationWriter(data).write(finding.derivation) : "") + "check(" +
         join(options, ", ") + ")\n";
}

}  // namespace conform
