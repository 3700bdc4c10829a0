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

CallKind factors_of(const Transform& transform) {
  const std::string& level = transform.level;
  switch (transform.factor) {
    case Factor::overload:
      return level.substr(0, level.find('.')).ends_with('_') ? CallKind{"in_place"} : CallKind();
    case Factor::sizes:
    case Factor::length:
      return {transform.numbers.empty()        ? "no_dimensions"
              : transform.numbers.front() == 0 ? "empty"
                                               : "longer"};
    case Factor::values:
    case Factor::option:
    case Factor::dtype:
    case Factor::scalar:
      return {name_of(transform.factor) + "=" + level};
    case Factor::layout:
    case Factor::lazy_bit:
      return {layout_word(level)};
    case Factor::out:
      return level == "fitting" ? CallKind{"out"} : CallKind{"out", "out=" + layout_word(level)};
    case Factor::overwrite:
      return {"written_to"};
    case Factor::gradients:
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
