#include "harness/catalog/operators/policy.h"

#include <nlohmann/json.hpp>

#include "harness/catalog/catalog.h"

namespace conform {

Shape policy_shape() {
  using namespace shape;
  const Shape positions = list(integer());
  const Shape limits = list(either(number(), &JsonValue::is_string, text()));
  const Shape range{limits.with({{"minItems", 2}, {"maxItems", 2}}).schema, [limits](const JsonValue& value) {
                      if (value.items().size() != 2) {
                        value.fail("expected the least value and the greatest");
                      }
                      limits.check(value);
                    }};
  const Shape conditional =
      object({required("key", text()),
              {"with", text(), "An argument that is true or not zero in each wrong call."},
              {"without", text(), "An argument that is false, zero or None in each wrong call."}});
  return object(
      {required("operators", one_or_more()),
       required("reason", text()),
       {"dtypes", list(text())},
       {"exclude", boolean()},
       {"required_for", choice<Profile>("profile"), "That profile needs them, with their ordinary calls."},
       {"compare", choice<Compare>("compare")},
       {"invariant",
        word("invariant", {"gathered", "tied", "order", "pooled", "mode", "unique", "svd", "eigh", "eig",
                           "eigenvalues", "qr", "reflectors", "lu", "packed_lu", "ldl"})},
       {"ambiguous", word("ambiguous", {"along_dim", "flat", "indices", "lone_elements", "empty_windows",
                                        "unequal_writes", "bool_power"})},
       {"cpu_wrong", word("fault", {"one_column", "bag_frequencies", "inner_batches"}),
        "Calls that are left out, if this PyTorch's CPU kernel gets them wrong."},
       {"approximates_with", text(), "A flag with which it is only as precise as in float16."},
       {"values", word("values", {"any", "finite", "ordinary", "structured"})},
       {"random", word("random", {"elements", "calls", "permutation", "dropout"})},
       {"range", range},
       {"scalars", boolean()},
       {"without",
        list(word("variant", {"layouts", "broadcast", "lazy", "forms", "sizes", "ranks", "empty", "values",
                              "mixing", "flags", "gradients", "second_gradients", "device", "versions"}))},
       {"contiguous", list(text()), "Arguments that are given in no other layout."},
       {"keeps_dtype", list(text()), "Arguments that keep their dtype when the others get another."},
       {"host", list(text())},
       {"host_results", positions},
       {"unspecified", positions},
       {"unspecified_if_empty", positions},
       {"on_request", map(integer()), "By flag: the result that means something only when it is true."},
       {"statistics", positions},
       {"truncates", boolean(), "Its integer results are computed as floats."},
       {"arguments", map(anything()), "Values that take the place of those in the samples."},
       {"cuda_fails", list(either(text(), &JsonValue::is_object, conditional)),
        "Globs of the keys of findings that CUDA has too."},
       {"excuses", list(text())},
       {"longest", integer()},
       {"geometry", word("geometry", {"convolution", "pooling", "resizing", "padding", "attention",
                                      "layer_norm", "group_norm", "product", "bags"})},
       {"fixed", list(text()), "Arguments that the search leaves as the samples give them."},
       {"unpaired", list(word("level", {"inf", "out"})), "What the search tries only by itself."},
       {"long_lists", boolean(), "Its lists of tensors may have any length."},
       {"float32_constants", boolean(), "In float64 it is only as precise as in float32."},
       {"float32_positions", boolean(), "With halves it may find its windows in float32."},
       {"iterates", boolean(), "It converges by rotations, whose roundings add up."},
       {"gradient_cancels", boolean(),
        "PyTorch's formula for its gradient subtracts terms that are nearly equal."},
       {"logarithm", boolean(), "The imaginary part of its result is an angle, and counts modulo 2 pi."},
       {"keeps_nan", boolean(), "A NaN reaches each result that it goes into, and no other."},
       {"shows_nan", boolean(), "A NaN that reaches the CPU's first result reaches some of the device's."},
       {"fills", map(word("fill", {"matrix", "pivots", "sorted", "absent", "slices"})),
        "By argument: the structure that it needs at other sizes."},
       {"axes",
        list(object({required("dimension", integer()),
                     {"arguments", list(text()), "Those that have it. By default, all."},
                     {"least_rank", integer(), "The first of them has it only with so many dimensions."}})),
        "The only axes that may have other lengths."},
       {"follows_forward", boolean(),
        "Its gradient and saved results are made anew by its forward operator."},
       {"without_nan", list(text()), "Arguments that `shows_nan` does not hold for."},
       {"adds_in_place", boolean(), "Its sums are rounded to the dtype of the result after each term."},
       {"exact_inputs", boolean(), "It is as precise as its result, however narrow its inputs are."},
       {"scale_free", boolean(), "Its results do not depend on the lengths of its vectors."},
       {"sums", boolean(), "Each result is a sum of inputs, or of their products."},
       {"relative", boolean(), "Small results are as precise as the largest."},
       {"chooses_kernels", boolean(), "It comes to other operators on each device."},
       {"near_zero", boolean()}});
}

OperatorPolicy::OperatorPolicy(const JsonValue& source)
    : OperatorScope(source), reason_(source.at("reason").text()) {
  nlohmann::json keys = nlohmann::json::object();
  for (const JsonValue& value : source.members()) {
    const std::string& key = value.key();
    if (key == "exclude") {
      exclude_ = value.boolean();
    } else if (key != "operators" && key != "reason" && key != "dtypes") {
      keys[key] = value.raw();
    }
  }
  keys_ = std::make_shared<const nlohmann::json>(std::move(keys));
}

bool OperatorPolicy::excludes(const std::string& dtype) const { return exclude_ && covers(dtype); }

void OperatorPolicy::apply(const std::string& dtype, nlohmann::json& policy) const {
  if (!covers(dtype)) {
    return;
  }
  for (const auto& [key, value] : keys_->items()) {
    if (value.is_array() && key != "range" && policy.contains(key)) {
      policy[key].insert(policy[key].end(), value.begin(), value.end());
    } else {
      policy[key] = value;
    }
  }
}

}  // namespace conform
