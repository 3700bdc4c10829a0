#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "harness/catalog/arithmetic.h"

namespace conform {

/// Notes, while it lives, which operators are called and which an exception passes through, on this thread
/// and on the autograd threads that work for it. One at a time.
class OperatorWatch {
 public:
  explicit OperatorWatch(bool notes_calls = false);
  OperatorWatch(const OperatorWatch&) = delete;
  OperatorWatch& operator=(const OperatorWatch&) = delete;
  ~OperatorWatch();

  /// The overloads that have been called while a watch with `notes_calls` lived.
  static std::set<std::string> called();
  static bool notes_calls();
  /// Those that the latest exception passed through, innermost first.
  static std::vector<std::string> unwound_operators();
  /// Makes calls of our own, and then forgets which operators they reached and unwound.
  static void without_noting(const std::function<void()>& calls);
  /// The products among the calls since the watch began, or since `forget_products_and_copies`.
  static std::set<Product> products();

  static void forget_products_and_copies();
  /// The operators that were given the device's tensors, without their overloads.
  static std::vector<std::string> called_on_device();
  /// The kinds of copy since then that were more than a run of bytes, as Result::copies has them.
  /// `since_check` leaves out those before the latest `note_passed_check`.
  static std::vector<std::string> copies(bool since_check = false);
  static void note_passed_check();
  /// For a copy that is made while no observer listens.
  static void note_copy(const at::Tensor& source, const at::Tensor& destination);

 private:
  at::CallbackHandle callback_;
};

}  // namespace conform
