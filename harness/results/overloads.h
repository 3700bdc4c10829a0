#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "harness/base/names.h"

/// What a run has seen of each operator overload.
namespace conform {

struct Catalog;
struct Result;

/// The overloads of a worker's PyTorch and backend. No name is in two lists.
struct KnownOverloads {
  std::vector<std::string> counted;    ///< CUDA has a kernel of its own for them, and so may any backend.
  std::vector<std::string> further;    ///< The others of ATen that need a backend's kernel, or have one.
  std::vector<std::string> composite;  ///< PyTorch builds them from other operators.
  std::vector<std::string> other_devices;
  std::vector<std::string> vendor;  ///< The backend's own.
};

/// Of two shards' statuses, the later one here holds.
enum class OverloadStatus { composite, other_devices, unreached, left_out, refused, reached, no_case };
NLOHMANN_JSON_SERIALIZE_ENUM(OverloadStatus, {{OverloadStatus::composite, "composite"},
                                              {OverloadStatus::other_devices, "other_devices"},
                                              {OverloadStatus::unreached, "unreached"},
                                              {OverloadStatus::left_out, "left_out"},
                                              {OverloadStatus::refused, "refused"},
                                              {OverloadStatus::reached, "reached"},
                                              {OverloadStatus::no_case, "no_case"}})

struct OverloadGroup {
  OverloadStatus status = OverloadStatus::unreached;
  std::string reason;
  bool counted = false;
  std::vector<std::string> operators;
};
using Overloads = std::vector<OverloadGroup>;

struct Reach {
  size_t reached = 0;
  size_t counted = 0;
};

Overloads overloads_of(const KnownOverloads& known, const std::vector<Result>& results,
                       const Catalog& catalog);
Overloads merge_overloads(const Overloads& left, const Overloads& right);

Reach reach_of(const Overloads& overloads);
/// The ATen overloads that need or have a backend's kernel, and that no call came to.
std::vector<std::string> unreached_in(const Overloads& overloads);

}  // namespace conform
