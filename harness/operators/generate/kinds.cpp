#include "harness/operators/generate/kinds.h"

#include <map>

namespace conform {
namespace {

std::string layout_word(const std::string& level) {
  static const std::map<std::string, std::string> words = {{"swapped", "transposed"},
                                                           {"transposed", "permuted"},
                                                           {"stepped", "gapped"},
                                                           {"column_slice", "padded_rows"},
                                                           {"unaligned", "offset"}};
  const auto found = words.find(level);
  return found == words.end() ? level : found->second;
}

CallKind factors_of_length(int64_t length) {
  constexpr int64_t longest_ordinary = 1 << 14;
  if (length > longest_ordinary) {
    return {"longer", "very_long"};
  }
  return {length == 0 ? "empty" : length == 1 ? "unit_dimension" : "longer"};
}

CallKind factors_of(const Transform& transform) {
  const std::string& level = transform.level;
  switch (transform.factor) {
    case Factor::overload:
      return level.substr(0, level.find('.')).ends_with('_') ? CallKind{"in_place"} : CallKind();
    case Factor::sizes:
    case Factor::length:
    case Factor::stretch:
    case Factor::tile:
      return transform.numbers.empty() ? CallKind{"no_dimensions"}
                                       : factors_of_length(transform.numbers.front());
    case Factor::geometry:
    case Factor::rank:
    case Factor::alias:
    case Factor::poison:
      return {name_of(transform.factor)};
    case Factor::list:
      return level.empty() ? CallKind{"long_list"} : CallKind{"long_list", "empty"};
    case Factor::retype:
      return {"inputs=" + level};
    case Factor::earlier:
      return {kEarlierCallKind};
    case Factor::repeat:
      return {level.empty() ? "repeated" : "two_threads"};
    case Factor::values:
    case Factor::option:
    case Factor::dtype:
    case Factor::scalar:
      return {name_of(transform.factor) + "=" + level};
    case Factor::layout:
    case Factor::lazy_bit:
      // Two layouts at once, so that a finding with either of them covers it.
      if (level == "transposed_slice" || level == "channel_slice") {
        return {"padded_rows", level == "channel_slice" ? "channels_last" : "transposed"};
      }
      return {layout_word(level)};
    case Factor::out:
      return level == "fitting" ? CallKind{"out"} : CallKind{"out", "out=" + layout_word(level)};
    case Factor::overwrite:
      return {"written_to"};
    case Factor::gradients:
      if (!transform.numbers.empty()) {
        return {"gradients", "second_derivatives"};
      }
      return level == "contiguous" ? CallKind{"gradients"}
                                   : CallKind{"gradients", "upstream=" + layout_word(level)};
    case Factor::device:
      return {"other_device"};
    default:
      return {};
  }
}

}  // namespace

CallKind kind_of(const Transforms& transforms) {
  CallKind kind;
  for (const Transform& transform : transforms) {
    kind.merge(factors_of(transform));
  }
  return kind;
}

}  // namespace conform
