#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/results/result.h"

/// What a failure's error says, whichever call met it.
namespace conform {

/// What the message of a crash says when the stack is a cycle.
constexpr const char* kInRecursion = ", in endless recursion";

/// Whether the backend raised, as against giving a wrong result or losing the worker.
bool has_raised(const Result& failure);

/// The first line of its error, with `*` for operators, numbers, dtypes and quoted names.
std::string general_error(const Result& failure);

/// A long error with `*` for one more word, in every way. It may name a kernel or a file of the backend's
/// own.
std::vector<std::string> with_each_word_left_out(const std::string& error);

/// Its general error, or else its outcome. One failure explains another only if this is the same.
std::string sort_of_failure(const Result& failure);

/// The operator for which the result says that the backend has no kernel.
std::optional<std::string> missing_kernel_in(const Result& result);

/// Whether it failed because PyTorch has no allocator for the device.
bool lacks_allocator(const Result& failure);

/// Whether the worker died because the C library found its heap damaged, or died inside malloc or free.
bool has_corrupt_heap(const Result& failure);

/// Whether it has words such as "not supported".
bool sounds_like_refusal(std::string_view message);
/// Whether it raised an error that says that the call is not supported, and that does not count as a refusal.
bool is_plain_refusal(const Result& failure);

/// The innermost function of a lost worker's stack that is not the C library's. May be empty.
std::string crashed_function(const Result& failure);

}  // namespace conform
