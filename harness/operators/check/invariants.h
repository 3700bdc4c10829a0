#pragma once

#include "harness/operators/program/call.h"

/// For operators that have several right answers.
namespace conform {

/// Something that all right answers share.
struct Property {
  std::string name;
  at::Tensor value;
};

/// The properties of `results` under a policy's invariant; none where this call has only one right answer.
/// Throws for results that make no sense, such as an index out of range.
std::vector<Property> properties_of(const std::string& invariant, const Call& call,
                                    const std::vector<at::Tensor>& results);

/// Whether the call's values are not settled, for the reason that a policy's `ambiguous` names.
bool is_ambiguous(const std::string& ambiguous, const Call& call);

}  // namespace conform
