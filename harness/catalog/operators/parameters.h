#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/catalog.h"

namespace conform {

struct WrittenCall {
  nlohmann::json call;  ///< As in a case file.
  std::string place;
};

/// Where a MessagePack list of calls is.
struct RecordedCalls {
  std::string file;
  size_t offset = 0;
  size_t length = 0;
};

/// The parameters of an operator case, or of a repeat of one.
struct OperatorParameters {
  std::string name;   ///< As "aten::add.Tensor".
  std::string dtype;  ///< Empty for the error inputs.
  Depth depth = Depth::standard;
  std::vector<WrittenCall> calls;
  std::optional<RecordedCalls> recorded;
  std::string twin;
  std::string twin_file;       ///< Where the twin is a Python function.
  bool may_be_absent = false;  ///< Some supported PyTorch lacks the operator.
  /// The keys of every entry of "policies" that matches the operator.
  nlohmann::json policy = nlohmann::json::object();
  bool no_fallback = false;
  bool large = false;        ///< The run has --with large.
  int64_t max_elements = 0;  ///< Of a tensor that the engine makes. Zero for no limit.
  std::string workload;      ///< The name of the recorded program, for one of its cases.
  int64_t uses = 0;          ///< How often that made these calls.
};

/// Throws InputError.
OperatorParameters read_operator_parameters(const nlohmann::json& parameters);

}  // namespace conform
