#include "harness/device/unsupported.h"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/catalog/operators/entry.h"
#include "harness/device/operator_watch.h"
#include "harness/device/refusals.h"

namespace conform {
namespace {

/// The operator in the dispatcher's "no kernel" error, which comes before any observer is called.
std::optional<std::string> named_by_dispatcher(const std::string& message) {
  constexpr std::string_view kOpening = "Could not run '";
  const size_t opening = message.find(kOpening);
  const size_t end = message.find("' with arguments from the '", opening);
  if (end == std::string::npos) {
    return std::nullopt;
  }
  const std::string name = message.substr(opening + kOpening.size(), end - opening - kOpening.size());
  return is_operator_name(name) ? std::optional(name) : std::nullopt;
}

}  // namespace

bool says_unimplemented(const Raised& raised) {
  constexpr std::array kDefaults = {"ackend doesn't support", "Please register PrivateUse1HooksInterface",
                                    "is not a DeviceAllocator", "DispatchStub: missing kernel"};
  return raised.type == "NotImplementedError" ||
         std::ranges::any_of(
             kDefaults, [&](const char* words) { return raised.message.find(words) != std::string::npos; }) ||
         Refusals::include(raised);
}

bool is_mandatory_operator(std::string_view name) {
  constexpr std::array<std::string_view, 12> kMandatory = {"aten::empty",
                                                           "aten::empty_strided",
                                                           "aten::copy_",
                                                           "aten::_copy_from",
                                                           "aten::_to_copy",
                                                           "aten::resize_",
                                                           "aten::as_strided",
                                                           "aten::view",
                                                           "aten::_to_cpu",
                                                           "aten::_reshape_alias",
                                                           "aten::_local_scalar_dense",
                                                           "aten::_copy_from_and_resize"};
  return std::ranges::find(kMandatory, name.substr(0, name.find('.'))) != kMandatory.end();
}

std::optional<std::string> missing_operator(const Raised& raised) {
  std::vector<std::string> operators;
  if (std::optional<std::string> name = named_by_dispatcher(raised.message)) {
    operators.push_back(*name);
  }
  const bool is_pytorchs_way = !operators.empty() || raised.type == "NotImplementedError" ||
                               raised.message.find("DispatchStub: missing kernel") != std::string::npos;
  std::ranges::move(OperatorWatch::unwound_operators(), std::back_inserter(operators));
  // Quantized, sparse and nested tensors are optional as a whole, their factories and copies included.
  const bool optional_key =
      std::ranges::any_of(std::array{"'Quantized", "'Sparse", "'NestedTensor"}, [&](auto key) {
        return raised.message.find(std::string("arguments from the ") + key) != std::string::npos;
      });
  if (operators.empty() || (!optional_key && std::ranges::any_of(operators, is_mandatory_operator))) {
    return std::nullopt;
  }
  return is_pytorchs_way || Refusals::include(raised) ? std::optional(operators.front()) : std::nullopt;
}

std::optional<std::string> operator_without_kernel(const Raised& raised) {
  return named_by_dispatcher(raised.message) ? missing_operator(raised) : std::nullopt;
}

}  // namespace conform
