#include "harness/operators/reproduce/script.h"

#include <nlohmann/json.hpp>

#include <charconv>

#include "harness/base/text.h"
#include "harness/numerics/compare.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/program/call_format.h"

namespace conform {
namespace {

using at::Tensor;
using Words = std::vector<std::string>;
using NameTensor = std::function<std::string(const Tensor&)>;

/// JSON's strings are Python's too.
std::string quoted_text(const std::string& text) { return nlohmann::json(valid_utf8(text)).dump(); }

template <typename Real>
std::string real_literal(Real value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  }
  std::array<char, 32> text{};
  const std::string digits(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string number_literal(const at::Scalar& value) {
  if (value.isComplex()) {
    return "complex(" + real_literal(value.toComplexDouble().real()) + ", " +
           real_literal(value.toComplexDouble().imag()) + ")";
  }
  if (value.isBoolean()) {
    return value.toBool() ? "True" : "False";
  }
  return value.isFloatingPoint() ? real_literal(value.toDouble()) : c10::str(value);
}

std::string list_literal(const Words& items) {
  std::string text = "[";
  size_t line_start = 0;
  for (const std::string& item : items) {
    const bool is_full = text.size() - line_start > 90;
    line_start = is_full ? text.size() : line_start;
    text += text.size() == 1 ? "" : is_full ? ",\n        " : ", ";
    text += item;
  }
  return text + "]";
}

std::string elements_literal(const Tensor& tensor) {
  const bool is_narrow = tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
  const Tensor flat = (is_narrow ? tensor.to(at::kFloat) : tensor).contiguous().view(-1);
  Words items;
  for (int64_t index = 0; index < flat.numel(); ++index) {
    items.push_back(is_narrow ? real_literal(flat.const_data_ptr<float>()[index])
                              : number_literal(flat[index].item()));
  }
  return list_literal(items);
}

std::string values_literal(const Tensor& tensor) {
  return c10::str(elements_literal(tensor), ", torch.", dtype_name(tensor.scalar_type()), ", ",
                  tensor.sizes());
}

std::string literal(const c10::IValue& value, c10::TypePtr type, const NameTensor& name_tensor) {
  type = type->kind() == c10::TypeKind::OptionalType ? type->containedType(0) : type;
  if (value.isTensor()) {
    const Tensor& tensor = value.toTensor();
    return !tensor.defined()          ? "None"
           : is_python_number(tensor) ? number_literal(tensor.item())
                                      : name_tensor(tensor);
  }
  if (value.isList()) {
    Words items;
    for (const c10::IValue& item : value.toListRef()) {
      items.push_back(literal(item, type->containedType(0), name_tensor));
    }
    return "[" + join(items, ", ") + "]";
  }
  if (!value.isScalar()) {
    return value.isDevice() ? "on.device" : value.isString() ? quoted_text(value.toStringRef()) : "None";
  }
  switch (type->kind()) {
    case c10::TypeKind::ScalarTypeType:
      return "torch." + dtype_name(value.toScalarType());
    case c10::TypeKind::LayoutType:
      return "torch.strided";
    case c10::TypeKind::MemoryFormatType:
      return std::string("torch.") + kMemoryFormats.at(value.toInt());
    default:
      return number_literal(value.toScalar());
  }
}

std::string operator_literal(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  const size_t colons = name.name.find("::");
  const std::string path = "torch.ops." + name.name.substr(0, colons) + "." + name.name.substr(colons + 2);
  if (name.overload_name == "from" || name.overload_name == "is") {
    return "getattr(" + path + ", " + quoted_text(name.overload_name) + ")";
  }
  return path + "." + (name.overload_name.empty() ? "default" : name.overload_name);
}

/// The statements that make the trial's tensors t0, t1..., in the order of its slots.
std::string tensor_statements(const Trial& trial, const std::vector<Slot>& slots) {
  const Observation layout = Executor::stated(trial.call);
  std::string text;
  for (size_t index = 0; index < layout.buffers.size(); ++index) {
    text += c10::str("    b", index, " = on.buffer(", values_literal(layout.buffers[index].before), ")\n");
  }
  for (size_t index = 0; index < slots.size(); ++index) {
    const Tensor tensor = trial.call.tensor(slots[index]);
    const size_t buffer = layout.arguments[index].buffer;
    std::string view = c10::str("b", buffer);
    if (!tensor.is_same(layout.buffers[buffer].before)) {
      view += c10::str(".as_strided(", tensor.sizes(), ", ", tensor.strides(), ", ", tensor.storage_offset(),
                       ")");
      view += c10::str(tensor.is_conj() ? ".conj()" : "", tensor.is_neg() ? "._neg_view()" : "");
    }
    const bool is_leaf = std::ranges::find(trial.leaves, index) != trial.leaves.end();
    text +=
        c10::str("    t", index, " = on.argument(", view, is_leaf ? ".detach().requires_grad_()" : "", ")\n");
  }
  return text;
}

std::string call_statement(const Call& call, const std::vector<Slot>& slots,
                           const std::optional<c10::OperatorHandle>& twin) {
  Words arguments;
  size_t next_slot = 0;
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const c10::Argument& parameter = call.parameter(index);
    const std::string text = literal(call.arguments[index], parameter.real_type(), [&](const Tensor& tensor) {
      return call.on_host[index] || next_slot == slots.size() ? "values(" + values_literal(tensor) + ")"
                                                              : c10::str("t", next_slot++);
    });
    arguments.push_back(parameter.kwarg_only() ? parameter.name() + "=" + text : text);
  }
  std::string op = operator_literal(call.op);
  std::string text;
  if (call.returns) {
    Words results;
    for (const c10::IValue& result : *call.returns) {
      results.push_back(literal(result, c10::NumberType::get(), [](const Tensor& tensor) {
        return "values(" + values_literal(tensor) + ")";
      }));
    }
    text = "    if on.is_cpu:\n        return [" + join(results, ", ") + "]\n";
  } else if (twin) {
    op = "(" + operator_literal(*twin) + " if on.is_cpu else " + op + ")";
  }
  return text + "    return " + op + "(" + join(arguments, ", ") + ")\n";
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
      return describe_shape(tensor) + place + (tensor.is_conj() ? " conj" : "") +
             (tensor.is_neg() ? " neg" : "") + (call.on_host[index] ? " on the CPU" : "");
    });
    arguments.push_back(call.parameter(index).name() + "=" + text);
  }
  return head(name_of_operator(call.op.operator_name()) + "(" + join(arguments, ", ") + ")", 1500);
}

std::string write_script(const Trial& trial, const Finding& finding,
                         const std::optional<c10::OperatorHandle>& twin) {
  const std::vector<Slot> slots = trial.call.slots();
  Words options{"call", "DEVICES", quoted_text(finding.claim)};
  if (trial.upstream != Trial::Upstream::none) {
    options.push_back("upstream=" + quoted_text(std::array{"", "plain", "transposed", "broadcast"}.at(
                                        static_cast<size_t>(trial.upstream))));
  }
  if (trial.writes_through) {
    options.emplace_back("writes_through=True");
  }
  if (trial.on_other_device) {
    options.emplace_back("on_other_device=True");
  }
  if (!finding.python.empty()) {
    options.push_back("derive=lambda r, x: " + finding.python);
  }
  if (finding.allowed.defined()) {
    options.push_back("allowed=" + elements_literal(finding.allowed.to(at::kFloat)));
  }
  return "def call(on):\n" + tensor_statements(trial, slots) + call_statement(trial.call, slots, twin) +
         "\n\ncheck(" + join(options, ", ") + ")\n";
}

}  // namespace conform
