#pragma once

#include "harness/operators/program/call.h"

/// The overloads that do what an operator does, but write the result elsewhere or take other types.
namespace conform {

std::optional<c10::OperatorHandle> in_place_form(const c10::OperatorHandle& op);
std::optional<c10::OperatorHandle> out_form(const c10::OperatorHandle& op);

/// Those that take a number in place of some of its tensors.
std::vector<c10::OperatorHandle> forms_with_numbers(const c10::OperatorHandle& op);
/// The call's arguments for such a form: each of those tensors gives its last element. Throws for an empty
/// one.
Values with_numbers(const Call& call, const c10::OperatorHandle& form);

}  // namespace conform
