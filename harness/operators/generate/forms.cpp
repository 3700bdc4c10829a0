#include "harness/operators/generate/forms.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <map>

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/generate/transforms.h"

namespace conform {
namespace {

using Arguments = std::vector<c10::Argument>;

std::vector<c10::OperatorHandle> overloads_of(const std::string& name) {
  static const auto all = [] {
    std::multimap<std::string, c10::OperatorName> names;
    for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
      names.emplace(op.name, op);
    }
    return names;
  }();
  std::map<std::string, c10::OperatorHandle> sorted;
  for (auto [entry, end] = all.equal_range(name); entry != end; ++entry) {
    if (const auto op = c10::Dispatcher::singleton().findSchema(entry->second)) {
      sorted.emplace(entry->second.overload_name, *op);
    }
  }
  std::vector<c10::OperatorHandle> overloads;
  overloads.reserve(sorted.size());
  for (const auto& [overload, op] : sorted) {
    overloads.push_back(op);
  }
  return overloads;
}

bool same_parameter(const c10::Argument& left, const c10::Argument& right) {
  return left.name() == right.name() && *left.type() == *right.type();
}

bool is_tensor(const c10::Argument& parameter) {
  return parameter.type()->kind() == c10::TypeKind::TensorType;
}

bool takes_number_for_tensor(const c10::Argument& own, const c10::Argument& other) {
  const c10::TypeKind kind = other.type()->kind();
  return is_tensor(own) && (kind == c10::TypeKind::NumberType || kind == c10::TypeKind::FloatType);
}

/// The out= form of a factory lacks the options that `out` settles.
bool is_option(const c10::Argument& parameter) {
  const std::string& name = parameter.name();
  return name == "dtype" || name == "layout" || name == "device" || name == "pin_memory";
}

std::optional<at::Tensor> out_for(const at::Tensor& result, const Call& call, const std::string& level) {
  if (level == "input") {
    const c10::IValue& first = call.arguments.front();
    const bool fits = call.op.schema().returns().size() == 1 && first.isTensor() && !call.on_host[0] &&
                      !is_python_number(first.toTensor()) && first.toTensor().sizes() == result.sizes() &&
                      first.toTensor().dtype() == result.dtype();
    return fits ? std::optional(first.toTensor()) : std::nullopt;
  }
  if (level == "empty" || level == "wrong_size") {
    return sentinels({level == "empty" ? 0 : result.numel() + 3}, result.scalar_type());
  }
  const at::Tensor fitting = sentinels(result.sizes(), result.scalar_type());
  const std::optional<LayoutKind> layout = parse_name<LayoutKind>(level);
  return layout ? laid_out(fitting, *layout) : fitting;
}

}  // namespace

std::optional<c10::OperatorHandle> in_place_form(const c10::OperatorHandle& op) {
  for (const c10::OperatorHandle& other : overloads_of(op.schema().name() + "_")) {
    if (std::ranges::equal(op.schema().arguments(), other.schema().arguments(), same_parameter) &&
        !other.hasTag(at::Tag::inplace_view)) {
      return other;
    }
  }
  return std::nullopt;
}

std::optional<c10::OperatorHandle> out_form(const c10::OperatorHandle& op) {
  const Arguments& own = op.schema().arguments();
  Arguments without_options = own;
  std::erase_if(without_options, is_option);
  for (const c10::OperatorHandle& other : overloads_of(op.schema().name())) {
    Arguments inputs = other.schema().arguments();
    const size_t outputs = std::erase_if(inputs, [](const c10::Argument& parameter) {
      return parameter.is_out() && parameter.type()->kind() == c10::TypeKind::TensorType;
    });
    if (outputs > 0 && outputs == op.schema().returns().size() &&
        (std::ranges::equal(own, inputs, same_parameter) ||
         std::ranges::equal(without_options, inputs, same_parameter))) {
      return other;
    }
  }
  return std::nullopt;
}

std::vector<c10::OperatorHandle> forms_with_numbers(const c10::OperatorHandle& op) {
  const auto fits = [](const c10::Argument& own, const c10::Argument& other) {
    return *own.real_type() == *other.real_type() || takes_number_for_tensor(own, other);
  };
  std::vector<c10::OperatorHandle> forms = overloads_of(op.schema().name());
  std::erase_if(forms, [&](const c10::OperatorHandle& other) {
    const Arguments& own = op.schema().arguments();
    const Arguments& theirs = other.schema().arguments();
    return other == op || op.schema().is_mutable() || !std::ranges::equal(own, theirs, fits) ||
           std::ranges::mismatch(own, theirs, std::not_fn(takes_number_for_tensor)).in1 == own.end() ||
           std::ranges::none_of(theirs, is_tensor);
  });
  return forms;
}

Values with_numbers(const Call& call, const c10::OperatorHandle& form) {
  Values arguments = call.arguments;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::Argument& parameter = form.schema().arguments()[index];
    if (takes_number_for_tensor(call.parameter(index), parameter)) {
      const at::Scalar number = arguments[index].toTensor().flatten()[-1].item();
      arguments[index] = parameter.type()->kind() == c10::TypeKind::FloatType ? number.toDouble() : number;
    }
  }
  return arguments;
}

bool add_out(Call& call, const Transform& transform, const TransformContext& context) {
  if (context.policy.contiguous.contains("out") && parse_name<LayoutKind>(transform.level)) {
    return false;
  }
  const std::vector<at::Tensor> results = context.results_of(call);
  Call with_out{.op = out_form(call.op).value()};
  size_t next = 0;
  for (const c10::Argument& parameter : with_out.op.schema().arguments()) {
    if (!parameter.is_out()) {
      const int index = call.op.schema().argumentIndexWithName(parameter.name()).value();
      with_out.on_host[with_out.arguments.size()] = call.on_host[index];
      with_out.arguments.push_back(call.arguments[index]);
      continue;
    }
    const at::Tensor result = next < results.size() ? results[next++] : at::Tensor();
    const std::optional<at::Tensor> out =
        result.defined() ? out_for(result, call, transform.level) : std::nullopt;
    if (!out) {
      return false;
    }
    with_out.arguments.emplace_back(*out);
  }
  call = std::move(with_out);
  return true;
}

}  // namespace conform
