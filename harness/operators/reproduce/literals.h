#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/operator_name.h>

#include <functional>
#include <string>
#include <vector>

/// Values as Python, for a script that has the functions of checks.py.
namespace conform {

using NameTensor = std::function<std::string(const at::Tensor&)>;

/// JSON's strings are Python's too.
std::string quoted_text(const std::string& text);
std::string real_literal(double value);
std::string number_literal(const at::Scalar& value);
std::string list_literal(const std::vector<std::string>& items);
/// With `data`, the bytes are added to that, and the text only says where they are.
std::string elements_literal(const at::Tensor& tensor, std::string* data);
/// The arguments of `values`.
std::string values_literal(const at::Tensor& tensor, std::string* data);
/// An argument of that type. Any device is `on.device`.
std::string literal(const c10::IValue& value, c10::TypePtr type, const NameTensor& name_tensor);
std::string operator_literal(const c10::OperatorName& name);

}  // namespace conform
