#pragma once

#include "harness/operators/program/call.h"

/// The overloads that do what an operator does, but write the result elsewhere.
namespace conform {

std::optional<c10::OperatorHandle> in_place_form(const c10::OperatorHandle& op);
std::optional<c10::OperatorHandle> out_form(const c10::OperatorHandle& op);

}  // namespace conform
