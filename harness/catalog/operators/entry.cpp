#include "harness/catalog/operators/entry.h"

#include <algorithm>
#include <map>

#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/matrix.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;
using Sizes = std::vector<int64_t>;

constexpr size_t kMostDimensions = 64;

std::string read_name(const JsonValue& source) {
  constexpr std::string_view unnamed = ".default";
  const std::string& name = source.text();
  if (!is_operator_name(name)) {
    source.fail(in_quotes(name) + " is not an operator: write namespace::name or namespace::name.overload");
  }
  return name.ends_with(unnamed) ? name.substr(0, name.size() - unnamed.size()) : name;
}

Words read_dtypes(const std::optional<JsonValue>& source) {
  static const std::map<std::string, Words> groups = {
      {"floating", {"float32", "float16", "bfloat16"}},
      {"numeric", {"float32", "float16", "bfloat16", "int64"}},
      {"all", {"float32", "float16", "bfloat16", "int64", "bool"}}};
  if (!source || source->is_string()) {
    return groups.at(source ? source->text() : "floating");
  }
  Words names;
  for (const JsonValue& item : source->items()) {
    names.push_back(read_dtype(item));
    if (std::ranges::count(names, names.back()) > 1) {
      item.fail("repeated value " + in_quotes(names.back()));
    }
  }
  if (names.empty()) {
    source->fail("an empty list would leave no case");
  }
  return names;
}

bool is_complex_number(const JsonValue& value) {
  return value.is_object() && (value.find("real") || value.find("imag"));
}

void check_number(const JsonValue& value) {
  if (is_complex_number(value)) {
    value.allow_keys({"real", "imag"});
    check_number(value.at("real"));
    check_number(value.at("imag"));
  } else if (value.is_string()) {
    value.word("number", {"nan", "inf", "-inf"});
  } else if (!value.is_boolean()) {
    value.number();
  }
}

int64_t read_extent(const JsonValue& value) {
  if (value.integer() < 0 || value.integer() > kMostTensorElements) {
    value.fail("must be from 0 to " + std::to_string(kMostTensorElements));
  }
  return value.integer();
}

Sizes read_extents(const JsonValue& list) {
  Sizes extents;
  std::ranges::transform(list.items(), std::back_inserter(extents), read_extent);
  if (extents.size() > kMostDimensions) {
    list.fail("more than the limit of " + counted(kMostDimensions, "dimension"));
  }
  return extents;
}

/// The sizes that nested lists of numbers show.
Sizes read_nesting(const JsonValue& values) {
  if (!values.is_list()) {
    check_number(values);
    return {};
  }
  const std::vector<JsonValue> rows = values.items();
  Sizes sizes;
  for (const JsonValue& row : rows) {
    const Sizes own = read_nesting(row);
    if (&row != &rows.front() && own != sizes) {
      row.fail("has another shape than the first of its list");
    }
    sizes = own;
  }
  sizes.insert(sizes.begin(), std::ssize(rows));
  return sizes;
}

// In floating point, which cannot overflow here.
double element_count(const Sizes& sizes) {
  double count = 1;
  for (const int64_t size : sizes) {
    count = size == 0 ? 0 : std::min(count * static_cast<double>(size), 1e30);
  }
  return count;
}

/// The elements of the buffer that the tensor lies in.
double buffer_length(const JsonValue& tensor, const Sizes& sizes) {
  const std::optional<JsonValue> given = tensor.find("strides");
  const std::optional<JsonValue> offset = tensor.find("offset");
  if (!given) {
    if (offset) {
      offset->fail("an offset needs 'strides' too");
    }
    return element_count(sizes);
  }
  const Sizes strides = read_extents(*given);
  if (strides.size() != sizes.size()) {
    given->fail("expected " + counted(sizes.size(), "stride") + ", one for each size");
  }
  int64_t length = 1 + (offset ? read_extent(*offset) : 0);
  for (size_t dimension = 0; dimension < sizes.size(); ++dimension) {
    length += (sizes[dimension] - 1) * strides[dimension];
  }
  return element_count(sizes) == 0 ? 0 : static_cast<double>(length);
}

void check_extents(const JsonValue& tensor) {
  const std::optional<JsonValue> values = tensor.find("values");
  const std::optional<JsonValue> given = tensor.find("sizes");
  if (!values && !given) {
    tensor.fail("a tensor needs 'sizes' or 'values'");
  }
  const Sizes shown = values ? read_nesting(*values) : Sizes();
  const Sizes sizes = given ? read_extents(*given) : shown;
  const double length = buffer_length(tensor, sizes);
  if (std::max(length, element_count(sizes)) > static_cast<double>(kMostTensorElements)) {
    tensor.fail("the tensor has more than the limit of " + counted(kMostTensorElements, "element"));
  }
  if (values && values->is_list() && element_count(shown) != length) {
    values->fail("expected " + counted(static_cast<size_t>(length), "value") + ", found " +
                 std::to_string(static_cast<size_t>(element_count(shown))));
  }
}

const Shape& tensor_shape() {
  using namespace shape;
  static const Shape extent = integer().with({{"minimum", 0}, {"maximum", kMostTensorElements}});
  static const Shape tensor = object(
      {{"sizes", list(extent).with({{"maxItems", kMostDimensions}}),
        "It may be left out where `values` shows it."},
       {"dtype", text(), "The default is the case's."},
       {"values", anything(),
        "A number, or nested lists of numbers. The default is random values, seeded from the case's id."},
       {"range", list(number()),
        "The least random value, and a limit that they stay below. The default is `[-4, 4]`, and `[-9, 10]` "
        "for integers."},
       {"fill",
        word("fill", {"sorted", "permutation", "probabilities", "log_probabilities", "positive_definite"}),
        "Gives the random values a structure. Permutations and probabilities are along the last dimension."},
       {"strides", list(extent),
        "Its place in a larger buffer, which the values then fill. It is rarely needed, since the variants "
        "try layouts."},
       {"offset", extent, "Its storage offset in that buffer."},
       {"host", boolean(), "It stays on the CPU."},
       {"storage", integer(), "Tensors of one call with the same number share memory."},
       {"conj", boolean(), "It is a lazily conjugated view."},
       {"neg", boolean(), "It is a lazily negated view."}});
  return tensor;
}

void check_tensor(const JsonValue& tensor) {
  tensor_shape().check(tensor);
  check_extents(tensor);
  for (const JsonValue& value : tensor.members()) {
    const std::string& key = value.key();
    if ((key == "range" || key == "fill") && tensor.find("values")) {
      value.fail("is for random values, and the tensor has 'values'");
    }
    if (key == "dtype") {
      read_dtype(value);
    } else if (key == "range") {
      const std::vector<JsonValue> ends = value.items();
      if (ends.size() != 2 || ends[0].number() >= ends[1].number()) {
        value.fail("expected the least value and a bound above it");
      }
    }
  }
}

// A list of integers may be sizes or anything else, which only the schema tells.
void check_argument(const JsonValue& value) {
  if (value.is_list()) {
    std::ranges::for_each(value.items(), check_argument);
  } else if (is_complex_number(value)) {
    check_number(value);
  } else if (value.is_object()) {
    check_tensor(value);
  }
}

void check_call(const JsonValue& call) {
  for (const JsonValue& value : call.members()) {
    if (value.key() == "raises") {
      if (value.boolean() && call.find("returns")) {
        value.fail("excludes 'returns'");
      }
    } else if (value.key() == "returns") {
      for (const JsonValue& result : value.items()) {
        result.is_object() ? check_argument(result) : check_number(result);
      }
    } else if (value.key() == "dtype" && value.is_string()) {
      read_dtype(value);
    } else {
      check_argument(value);
    }
  }
}

}  // namespace

bool is_operator_name(std::string_view text) {
  const size_t colons = text.find("::");
  if (colons == std::string_view::npos || !is_word(text.substr(0, colons))) {
    return false;
  }
  const Words parts = split(text.substr(colons + 2), '.');
  return !parts.empty() && parts.size() <= 2 &&
         std::ranges::all_of(parts, [](const std::string& part) { return is_word(part); });
}

nlohmann::json argument_schema() {
  nlohmann::json forms = R"([{"type": ["null", "boolean", "number", "string"]},
                             {"type": "array", "items": {"$ref": "#/$defs/argument"}},
                             {"type": "object", "required": ["real", "imag"], "maxProperties": 2}])"_json;
  forms.push_back(tensor_shape().schema);
  return {{"anyOf", forms}};
}

Shape operator_entry_shape() {
  using namespace shape;
  const Shape name = text().with({{"pattern", R"(^\w+::\w+(\.\w+)?$)"}});
  const Shape call{{{"type", "object"}, {"additionalProperties", {{"$ref", "#/$defs/argument"}}}},
                   check_call};
  return object(
      {required("operator", name, "`namespace::name` or `namespace::name.overload`."),
       {"dtypes",
        either(list(text()), &JsonValue::is_string, word("group of dtypes", {"floating", "numeric", "all"})),
        "`floating` is the default, and means float32, float16 and bfloat16. `numeric` adds int64, and `all` "
        "adds bool too."},
       {"twin", text().with({{"pattern", R"(^(\w+::\w+(\.\w+)?|[\w-]+\.\w+)$)"}}),
        "The operator that the CPU runs in its place, or `file.function`, in `file.py` beside this file."},
       {"depth", choice<Depth>("depth"), "The least depth that includes its cases. The default is `quick`."},
       required("calls", list(call),
                "Objects that give the arguments by their names in the schema. One that is left out takes "
                "its default, or `None`; a factory's `dtype` and `device` take the case's.")});
}

OperatorEntry read_operator_entry(const JsonValue& source) {
  OperatorEntry entry{.source = source, .name = read_name(source.at("operator"))};
  if (const std::optional<JsonValue> twin = source.find("twin");
      twin && (twin->text().find("::") != std::string::npos || twin->text().find('.') == std::string::npos)) {
    entry.twin = read_name(*twin);
  }
  if (const std::optional<JsonValue> depth = source.find("depth")) {
    entry.depth = depth->choice<Depth>("depth");
  }
  entry.dtypes = read_dtypes(source.find("dtypes"));
  for (const JsonValue& call : source.at("calls").items()) {
    entry.calls.push_back({{"call", call.raw()}, {"place", call.place()}});
  }
  if (entry.calls.empty()) {
    source.at("calls").fail("an empty list would check nothing");
  }
  return entry;
}

}  // namespace conform
