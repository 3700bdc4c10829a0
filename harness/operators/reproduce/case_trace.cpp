#include "harness/operators/reproduce/case_trace.h"

#include <algorithm>
#include <ranges>

#include "harness/base/text.h"
#include "harness/device/device.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/program/call.h"
#include "harness/operators/reproduce/literals.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

using at::Tensor;

constexpr size_t kMostTraced = 600;
constexpr size_t kMostShown = 40;
constexpr int64_t kMostWritten = 5000;
/// A case about memory may count on larger ones being freed.
constexpr int64_t kLargestKept = 1 << 20;

/// What its views share.
const void* memory_of(const Tensor& tensor) {
  return tensor.has_storage() ? static_cast<const void*>(tensor.storage().unsafeGetStorageImpl())
                              : tensor.unsafeGetTensorImpl();
}

std::vector<Tensor> tensors_in(const c10::IValue& value) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? std::vector{value.toTensor()} : std::vector<Tensor>();
  }
  std::vector<Tensor> tensors;
  for (const c10::IValue& item : value.isList() ? value.toListRef() : c10::ArrayRef<c10::IValue>()) {
    std::ranges::copy(tensors_in(item), std::back_inserter(tensors));
  }
  return tensors;
}

/// Throws for one that is too large, or has no plain elements.
std::string host_literal(const Tensor& tensor) {
  const Tensor flat = tensor.detach().resolve_conj().resolve_neg().contiguous().view(-1);
  if (flat.numel() > 1 && same_bits(flat.slice(0, 1), flat.slice(0, 0, -1))) {
    return c10::str("torch.full(", tensor.sizes(), ", ", number_literal(flat[0].item()), ", dtype=torch.",
                    dtype_name(tensor.scalar_type()), ")");
  }
  TORCH_CHECK(flat.numel() <= kMostWritten, "too many elements for a script");
  return "values(" + values_literal(tensor.detach(), nullptr) + ")";
}

}  // namespace

bool CaseTrace::is_traced(const at::RecordFunction& call, const c10::FunctionSchema& schema) const {
  for (size_t index = 0; index < call.inputs().size(); ++index) {
    const c10::IValue& value = call.inputs()[index];
    const auto matters = [&](const Tensor& tensor) {
      return !tensor.is_cpu() ||
             (is_written(schema.arguments()[index]) && std::ranges::any_of(named_, [&](const auto& entry) {
                return memory_of(entry.first) == memory_of(tensor);
              }));
    };
    if ((value.isDevice() && !value.toDevice().is_cpu()) || std::ranges::any_of(tensors_in(value), matters)) {
      return true;
    }
  }
  return false;
}

std::string CaseTrace::add_name(const Tensor& tensor) {
  TORCH_CHECK(tensor.numel() <= kLargestKept, "too large to keep");
  return named_.emplace_back(tensor, c10::str(tensor.is_cpu() ? "host" : "t", named_.size())).second;
}

std::string CaseTrace::name_of_tensor(const Tensor& tensor, Statement& user) {
  const Memory memory = memory_of(tensor);
  user.reads.insert(memory);
  const auto is_same = [&](const auto& entry) { return entry.first.is_same(tensor); };
  if (const auto known = std::ranges::find_if(named_, is_same); known != named_.end()) {
    return known->second;
  }
  const auto define = [&](const Tensor& defined, const std::string& expression) {
    std::string name = add_name(defined);
    statements_.push_back({name + " = " + expression, {memory}, {memory}});
    return name;
  };
  const auto base = std::ranges::find_if(named_, [&](const auto& entry) {
    return memory_of(entry.first) == memory && entry.first.dtype() == tensor.dtype() &&
           !entry.first.is_conj() && !entry.first.is_neg();
  });
  std::string view = base == named_.end() ? "" : base->second;
  if (view.empty()) {
    TORCH_CHECK(tensor.is_cpu(), "no operator made it");
    const auto length = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
    if (tensor.is_contiguous() && tensor.numel() == length && !tensor.is_conj() && !tensor.is_neg()) {
      return define(tensor, host_literal(tensor));
    }
    const Tensor whole = tensor.new_empty({0}).set_(tensor.storage(), 0, {length}, {1});
    view = define(whole, host_literal(whole));
  }
  return define(tensor, c10::str(view, ".as_strided(", tensor.sizes(), ", ", tensor.strides(), ", ",
                                 tensor.storage_offset(), ")", tensor.is_conj() ? ".conj()" : "",
                                 tensor.is_neg() ? "._neg_view()" : ""));
}

CaseTrace::Statement CaseTrace::statement_of(const at::RecordFunction& call,
                                             const c10::FunctionSchema& schema) {
  Statement statement;
  for (size_t index = 0; index < call.inputs().size(); ++index) {
    if (is_written(schema.arguments()[index])) {
      std::ranges::transform(tensors_in(call.inputs()[index]),
                             std::inserter(statement.writes, statement.writes.end()), memory_of);
    }
  }
  try {
    std::vector<std::string> arguments;
    for (size_t index = 0; index < call.inputs().size(); ++index) {
      const c10::IValue& value = call.inputs()[index];
      const c10::Argument& parameter = schema.arguments()[index];
      TORCH_CHECK(!value.isGenerator() && !value.isStorage() && !value.isStream(), "it has no literal");
      if (value.isNone() && parameter.kwarg_only() && parameter.default_value() == value) {
        continue;
      }
      const std::string text = value.isDevice() && value.toDevice().is_cpu()
                                   ? "CPU"
                                   : literal(value, parameter.real_type(), [&](const Tensor& tensor) {
                                       return name_of_tensor(tensor, statement);
                                     });
      arguments.push_back(parameter.kwarg_only() ? parameter.name() + "=" + text : text);
    }
    statement.text = operator_literal(schema.operator_name()) + "(" + join(arguments, ", ") + ")";
  } catch (const c10::Error&) {
    statement.text.clear();
  }
  return statement;
}

CallObserver::OnEnd CaseTrace::begin(const at::RecordFunction& call) {
  const std::lock_guard lock(mutex_);
  const std::optional<c10::FunctionSchema> schema = call.operator_schema();
  if (!schema || statements_.size() > kMostTraced || !is_traced(call, *schema)) {
    return nullptr;
  }
  const Statement statement = statement_of(call, *schema);
  publish_program(script_ending_in(statement));
  publish_call(protocol::Side::device, 0);
  return std::bind_front(&CaseTrace::end, this, statement);
}

void CaseTrace::end(Statement statement, const at::RecordFunction& call, bool raised) {
  const std::lock_guard lock(mutex_);
  publish_step("");
  if (raised) {
    of_exception_ = script_ending_in(statement);
    return;
  }
  std::vector<std::string> targets;
  bool is_assigned = false;
  for (const c10::IValue& output : call.outputs()) {
    std::vector<std::string> names;
    for (const Tensor& tensor : tensors_in(output)) {
      const bool is_new =
          tensor.numel() <= kLargestKept &&
          std::ranges::none_of(named_, [&](const auto& entry) { return entry.first.is_same(tensor); });
      names.push_back(is_new ? add_name(tensor) : "_");
      if (is_new) {
        statement.writes.insert(memory_of(tensor));
      }
      is_assigned = is_assigned || is_new;
    }
    targets.push_back(output.isList() ? "[" + join(names, ", ") + "]" : names.empty() ? "_" : names.front());
  }
  if (is_assigned && !statement.text.empty()) {
    statement.text.insert(0, join(targets, ", ") + " = ");
  }
  statements_.push_back(std::move(statement));
}

void CaseTrace::note_difference(const Tensor& found, const Tensor& expected, Allowance allowance) {
  const std::lock_guard lock(mutex_);
  Statement last;
  try {
    last.text = "return " + name_of_tensor(found, last) + ", " + host_literal(expected);
  } catch (const c10::Error&) {
    return;
  }
  of_difference_ = script_ending_in(last, allowance.relative == 0 && allowance.absolute == 0
                                              ? ""
                                              : ", relative=" + real_literal(allowance.relative) +
                                                    ", absolute=" + real_literal(allowance.absolute));
}

std::string CaseTrace::script_ending_in(const Statement& last, const std::string& options) const {
  std::vector<std::string> lines{last.text};
  std::set<Memory> needed = last.reads;
  for (const Statement& statement : statements_ | std::views::reverse) {
    if (std::ranges::any_of(statement.writes, [&](Memory memory) { return needed.contains(memory); })) {
      lines.push_back(statement.text);
      needed.insert(statement.reads.begin(), statement.reads.end());
    }
  }
  if (lines.size() > kMostShown || std::ranges::count(lines, "") > 0) {
    return "";
  }
  std::ranges::reverse(lines);
  return "def steps(on):\n    " + join(lines, "\n    ") + "\n\n\ncheck_steps(steps, DEVICES[0]" + options +
         ")\n";
}

std::string CaseTrace::script(bool has_raised) const {
  const std::lock_guard lock(mutex_);
  return has_raised ? of_exception_ : of_difference_;
}

}  // namespace conform
