#pragma once

#include <set>

#include "harness/catalog/arithmetic.h"
#include "harness/operators/program/call.h"
#include "harness/results/shadow.h"
#include "harness/shadow/known_operators.h"

namespace conform {

/// A call that the program is making, with its own tensors.
struct LiveCall {
  /// The values of a result on the host, contiguous. Each is downloaded once.
  const at::Tensor& value_of(size_t result);
  /// Calls `visit` for each tensor that the schema says it writes to.
  void for_each_written(const std::function<void(const at::Tensor&)>& visit) const;
  at::Tensor tensor(const Slot& slot) const { return tensor_in(arguments, slot); }
  /// That of its data.
  at::ScalarType dtype() const;

  c10::OperatorHandle op;
  const KnownOperator& known;
  Values arguments;
  CallSite site;
  int64_t position = 0;
  bool on_device = false;
  bool is_chosen = true;
  bool has_kernel = false;
  bool computes = false;            ///< As views, copies and the program's setting up do not.
  bool has_own_backward = false;    ///< See KnownOperator.
  bool is_in_own_backward = false;  ///< Such a call's backward pass makes it.
  bool needs_gradients = false;

  // Once it has ended.
  std::vector<c10::IValue> results;  ///< Lists are flattened.
  std::vector<at::Tensor> values;
  std::set<Product> products;
  bool fell_back = false;
};

/// Whether it is a dense tensor whose elements are in its storage.
bool is_ordinary(const at::Tensor& tensor);

/// Whether the two are the same elements of one storage.
bool is_same_view(const at::Tensor& left, const at::Tensor& right);

/// A copy on the host with the same strides and alignment, and with zeros in its gaps. Very wide gaps are
/// closed.
at::Tensor host_copy(const at::Tensor& tensor);

}  // namespace conform
