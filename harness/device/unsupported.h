#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/catalog/arithmetic.h"
#include "harness/device/runtime.h"

/// Tells a feature that is absent from one that is broken.
namespace conform {

/// Whether this is how PyTorch's defaults, or a vendor, say that an extension point is not implemented.
bool says_unimplemented(const Raised& raised);

/// Whether no device is usable without this operator, given as "aten::copy_".
bool is_mandatory_operator(std::string_view name);

/// Notes, while it lives, which operators an exception passes through on this thread and on the
/// autograd threads that work for it. One at a time.
class OperatorWatch {
 public:
  explicit OperatorWatch(bool notes_calls = false);
  OperatorWatch(const OperatorWatch&) = delete;
  OperatorWatch& operator=(const OperatorWatch&) = delete;
  ~OperatorWatch();

  /// The optional operator that the backend lacks, if that is all that the latest exception says.
  static std::optional<std::string> missing_operator(const Raised& raised);
  /// The overloads that have been called while a watch with `notes_calls` lived.
  static std::set<std::string> called();
  static bool notes_calls();
  static std::string innermost_unwound();
  /// Makes calls of our own, and then forgets which operators they reached and unwound.
  static void without_noting(const std::function<void()>& calls);
  /// The products among the calls since the watch began, or since `forget_products`.
  static std::set<Product> products();
  /// Also forgets the copies.
  static void forget_products();
  /// The operators that were given the device's tensors, without their overloads.
  static std::vector<std::string> called_on_device();
  /// The kinds of copy since then that were more than a run of bytes, as Result::copies has them.
  /// `since_check` leaves out those before the latest `note_passed_check`.
  static std::vector<std::string> copies(bool since_check = false);
  static void note_passed_check();
  /// For a copy that is made while no observer listens.
  static void note_copy(const at::Tensor& source, const at::Tensor& destination);
  /// The same, if PyTorch's dispatcher is what says so. Any other refusal may be of the arguments.
  static std::optional<std::string> operator_without_kernel(const Raised& raised);

 private:
  at::CallbackHandle callback_;
};

}  // namespace conform
