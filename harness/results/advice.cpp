#include "harness/results/advice.h"

#include <algorithm>
#include <array>

#include "harness/results/error_words.h"
#include "harness/results/failure_groups.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

using Advice = std::pair<std::string_view, const char*>;

constexpr const char* kFollowStrides =
    "The kernel takes a tensor to be contiguous. Follow its strides, or call contiguous() on it first.";

/// By the start of a factor's name. The first that the finding has applies.
constexpr std::array<Advice, 27> kByTrigger{{
    {"earlier_call",
     "An earlier call leaves something behind. Key each cache on all the arguments, layouts and values."},
    {"two_threads",
     "Two threads share state in the kernel, such as a workspace or a handle. Give each its own."},
    {"repeated",
     "The same call is right only at times. Look for a race, or for memory that is read before it is "
     "written."},
    {"poison", "The kernel reads memory that it has not written, or past the end of an input."},
    {"other_device", "Make the inputs' device current for the call, with c10::DeviceGuard."},
    {"out",
     "Resize out= with at::native::resize_output, follow its strides and offset, and do not read what it "
     "held."},
    {"in_place",
     "The result is also an input here. Read each element before it is written, and follow its strides."},
    {"alias", "Two arguments are the same tensor. Do not take them to be apart."},
    {"offset", "A tensor need not start where its storage does, nor be aligned. Add its storage_offset()."},
    {"transposed", kFollowStrides},
    {"permuted", kFollowStrides},
    {"gapped", kFollowStrides},
    {"padded_rows", kFollowStrides},
    {"channels_last", kFollowStrides},
    {"broadcast", kFollowStrides},
    {"upstream=", "The gradient that comes in may have any strides, zeros included. Follow them."},
    {"conjugated", "Apply the conjugate bit, with resolve_conj()."},
    {"negated", "Apply the negative bit, with resolve_neg()."},
    {"values",
     "It takes these values to show. Check NaN, infinities, overflow in a narrow type, and any "
     "approximation's range."},
    {"option", "An argument is ignored or misread. Handle it, or raise NotImplementedError for that value."},
    {"very_long",
     "A size or an index overflows, or passes a limit of the launch. Split the work, and count in 64 bits."},
    {"longer",
     "Only the first block is right, or the rest is dropped. Check the loop over blocks, its tail and its "
     "accumulator."},
    {"empty", "Return early for a tensor with no elements, with a result of the right shape."},
    {"inputs=", "Check the kernel's branch for this dtype, or raise NotImplementedError for it."},
    {"dtype", "Promote mixed dtypes as at::result_type does."},
    {"scalar",
     "An operand may be a number, or a CPU tensor with no dimensions. It does not widen the result's dtype."},
    {"gradients",
     "The forward result is right. Look at the backward kernel, and at what the forward kernel saves for "
     "it."},
}};

const char* advice_for_check(Check check) {
  switch (check) {
    case Check::buffer:
      return "The kernel writes where it must not: to an input, or around its result. Follow the result's "
             "strides.";
    case Check::sharing:
      return "A view must share its base's storage, and any other result needs memory of its own.";
    case Check::device:
    case Check::current_device:
      return "Make results on the inputs' device, and put the current device back, with c10::DeviceGuard.";
    case Check::rounding:
      return "Round to the nearest when a result is narrowed, instead of cutting off its bits.";
    case Check::leak:
      return "Free the kernel's workspace, or take it from the allocator as a tensor.";
    case Check::route:
      return "Write a kernel for this operator, so that it stays on the device.";
    case Check::support:
    case Check::distribution:
    case Check::repeatability:
    case Check::variety:
      return "Draw from the device's generator, advance it with each call, and follow the distribution's "
             "arguments.";
    default:
      return nullptr;
  }
}

std::string advice_for_trigger(const Result& failure) {
  const CallKind trigger =
      failure.findings.empty() ? CallKind() : FindingKey::parse(failure.findings.front().key).trigger;
  for (const auto& [start, advice] : kByTrigger) {
    if (std::ranges::any_of(trigger, [&](const std::string& factor) { return factor.starts_with(start); })) {
      return advice;
    }
  }
  return "";
}

/// From the first wrong element.
const char* advice_for_element(const std::string& first) {
  const auto has_special = [&](const std::string& word) {
    return std::ranges::any_of(std::array{" nan", " -nan", " inf", " -inf"}, [&](const char* special) {
      return first.find(word + special) != std::string::npos;
    });
  };
  if (has_special("got") == has_special("expected")) {
    return "No special layout or size is needed to show it. Check the kernel's formula, its arguments and "
           "its precision against the script.";
  }
  return has_special("got")
             ? "The result is not finite where the CPU's is. Look for an overflow on the way, as in exp of a "
               "large value, or for 0/0."
             : "A NaN or an infinity is lost. Check comparisons, min and max, and any fast-math flag.";
}

std::string advice_for_operator(const Result& failure) {
  if (failure.outcome != Outcome::fail) {
    return failure.outcome == Outcome::timeout
               ? "The stack shows what the call waits for. If it only compiles for long, raise --timeout."
               : "Run the script under a debugger or a sanitizer. Check the bounds, and null or empty "
                 "arguments.";
  }
  const std::string for_trigger = advice_for_trigger(failure);
  if (failure.op.check == Check::exception) {
    return for_trigger + (for_trigger.empty() ? "" : " ") +
           "If the kernel cannot take this call, raise NotImplementedError, which counts as unsupported.";
  }
  if (const char* advice = advice_for_check(failure.op.check)) {
    return advice;
  }
  return failure.op.variant.empty() && for_trigger.empty() ? advice_for_element(failure.evidence.first)
                                                           : for_trigger;
}

}  // namespace

std::string advice_for(const Run& run, const Result& failure) {
  if (lacks_allocator(failure)) {
    return "Register the device's allocator at load, with c10::SetAllocator(type, &allocator), where the "
           "type is PrivateUse1.";
  }
  if (has_corrupt_heap(failure)) {
    return "Something wrote outside its memory on the host, perhaps in an earlier call. Run the first such "
           "case under valgrind with --launcher, and check the number of bytes in each copy and kernel.";
  }
  if (const std::optional<std::string> kernel = missing_kernel_in(failure)) {
    return "Register a kernel for " + *kernel + ". openreg-conform explain " + *kernel +
           " prints its signature." +
           (failure.evidence.found.find("'CPU' backend") == std::string::npos
                ? ""
                : " The error names the CPU because your fallback passed the call on to it.");
  }
  const bool is_about_values = !failure.op.name.empty() && !has_invalid_inputs(failure.id);
  if (std::string advice = is_about_values ? advice_for_operator(failure) : ""; !advice.empty()) {
    return advice;
  }
  const Requirement* requirement = run.requirement_of(failure);
  return requirement == nullptr ? "" : requirement->advice;
}

std::string symbol_for(const Run& run, const Result& failure) {
  if (lacks_allocator(failure)) {
    return "c10::SetAllocator";
  }
  const Requirement* requirement = run.requirement_of(failure);
  return missing_kernel_in(failure).value_or(!failure.op.name.empty() ? failure.op.name
                                             : requirement == nullptr ? ""
                                                                      : requirement->symbol);
}

}  // namespace conform
