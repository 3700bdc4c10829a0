#include "harness/operators/reproduce/describe.h"

#include <map>

#include "harness/base/text.h"

namespace conform {
namespace {

/// A level in the words of a report.
std::string in_words(const std::string& level) {
  static const std::map<std::string, std::string> words = {
      {"swapped", "transposed"},
      {"transposed", "permuted"},
      {"stepped", "strided with gaps"},
      {"column_slice", "in padded rows"},
      {"unaligned", "at an offset"},
      {"channels_last", "channels-last"},
      {"channel_slice", "a slice of channels-last channels"},
      {"transposed_slice", "permuted, with gaps"},
      {"negated", "lazily negated"},
      {"conjugated", "lazily conjugated"},
      {"number", "a Python number"},
      {"float", "a Python float"},
      {"cpu", "a CPU tensor with no dimensions"},
      {"integer", "an int64 tensor with no dimensions"},
      {"fitting", "it is given out="},
      {"empty", "out= is empty"},
      {"wrong_size", "out= has the wrong size"},
      {"input", "out= is the first input"},
      {"edge_pairs", "the inputs hold zeros, halves and large numbers"},
      {"non_finite_pairs", "the inputs hold NaN or infinities"},
      {"nan", "an input holds nan"},
      {"inf", "an input holds inf"},
      {"-inf", "an input holds -inf"},
      {"-0", "an input holds -0"},
      {"large", "the inputs are large"},
      {"negative", "the inputs are all negative"},
      {"positive", "the inputs are all positive"},
      {"small", "the inputs are small"},
      {"outlier", "one element is far larger than the rest"},
      {"magnitudes", "the inputs span many magnitudes"},
      {"masked_row", "a whole row is masked"},
      {"whole_range", "the inputs span the range of their dtype"},
      {"zeros_and_ones", "the inputs are zeros and ones"},
      {"other", "the inputs have other values"},
      {"ties", "the inputs have ties"},
      {"large_integers", "an integer is too large for a float"},
      {"large_integer_pairs", "an integer is too large for a float"}};
  const auto found = words.find(level);
  return found == words.end() ? level : found->second;
}

/// `subject` is as "'self' is ". Empty for what is not worth a word.
std::string describe(const Transform& transform, const std::string& subject) {
  std::string words = in_words(transform.level);
  const std::vector<int64_t>& numbers = transform.numbers;
  switch (transform.factor) {
    case Factor::overload:
      return transform.level.substr(0, transform.level.find('.')).ends_with('_') ? "it is called in place"
                                                                                 : "";
    case Factor::sizes:
    case Factor::length:
    case Factor::stretch:
      return numbers.empty()        ? "the inputs have no dimensions"
             : numbers.front() == 0 ? "a dimension is empty"
             : numbers.front() == 1 ? "a dimension has one element"
                                    : "a dimension is longer";
    case Factor::geometry:
      return "the arguments have this geometry";
    case Factor::list:
      return transform.level.empty() ? "a list is long" : "a long list has an empty tensor";
    case Factor::rank:
      return c10::str("an input has ", numbers.at(0), " dimensions");
    case Factor::retype:
      return "the inputs are " + words;
    case Factor::alias:
      return "two inputs are the same tensor";
    case Factor::poison:
      return "free memory and that around the inputs hold NaN";
    case Factor::earlier:
      return "a call that differs in one thing came before";
    case Factor::repeat:
      return transform.level.empty() ? "the call is repeated" : "another thread is making the earlier call";
    case Factor::values:
      return words;
    case Factor::option:
      return c10::str("'", transform.level, "' is ", transform.value == "null" ? "None" : transform.value);
    case Factor::dtype:
    case Factor::scalar:
    case Factor::layout:
    case Factor::lazy_bit:
      return subject + words;
    case Factor::out:
      return parse_name<LayoutKind>(transform.level) ? "out= is a view that is " + words : words;
    case Factor::overwrite:
      return "the result is written to";
    case Factor::gradients:
      return !numbers.empty()                                     ? "second derivatives are taken"
             : transform.level == name_of(LayoutKind::contiguous) ? "gradients are taken"
                                                                  : "the upstream gradient is " + words;
    case Factor::device:
      return "the tensors are not on the current device";
    default:
      return "";
  }
}

}  // namespace

std::string describe_transforms(const Call& call, const Transforms& transforms, bool names_arguments) {
  const std::vector<Slot> slots = call.slots();
  std::vector<std::string> parts;
  const bool has_other_calls = std::ranges::any_of(transforms, involves_other_calls, &Transform::factor);
  // The rest only sets up the calls.
  for (const Transform& transform :
       has_other_calls ? Transforms{*std::ranges::max_element(transforms, {}, &Transform::factor)}
                       : transforms) {
    const size_t slot = transform.slots.empty() ? 0 : transform.slots.front();
    const bool is_one = slot < slots.size() && (transform.slots.size() == 1 || slots.size() == 1);
    const std::string subject = !is_one           ? "the inputs are "
                                : names_arguments ? call.label(slots[slot]) + " is "
                                                  : "an input is ";
    parts.push_back(describe(transform, subject));
  }
  std::erase(parts, "");
  return join(parts, " and ");
}

}  // namespace conform
