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
  const Shape conditional = object({required("key", text(), "A glob of the keys of findings."),
                                    {"with", text(),
                                     "It applies only if this argument is true or not zero in each wrong "
                                     "call, and the call is right with it turned off."},
                                    {"without", text(), "The reverse of `with`."}});
  return object(
      {required(
           "operators", one_or_more(),
           "Patterns such as `max.dim`, `upsample_*` or `vendor::*`. One with no dot means every overload."),
       required("reason", text(), "Why the entry is needed."),
       {"dtypes", list(text()), "Limits the entry to these. `invalid` stands for the error inputs."},
       {"exclude", boolean(), "There is no such case."},
       {"required_for", choice<Profile>("profile"), "The smallest profile that needs these operators."},
       {"compare", choice<Compare>("compare"), "How their floating-point results are compared."},
       {"invariant",
        word("invariant", {"gathered", "tied", "order", "pooled", "mode", "unique", "svd", "eigh", "eig",
                           "eigenvalues", "qr", "reflectors", "lu", "packed_lu", "ldl"}),
        "Compares what all right answers share: indices by what they select, and factors by multiplying them "
        "out or solving with them. No gradient is then taken of inputs with ties."},
       {"ambiguous",
        word("ambiguous", {"along_dim", "flat", "indices", "lone_elements", "empty_windows", "unequal_writes",
                           "bool_power"}),
        "When values are not judged. With `along_dim`, `flat`, `indices` or `unequal_writes`, that is when "
        "an element is written twice. With `lone_elements`, a norm has one element to normalise, or two in a "
        "16-bit dtype. With `empty_windows`, a window may lie wholly in the padding. With `bool_power`, the "
        "result is bool."},
       {"cpu_wrong", word("fault", {"one_column", "bag_frequencies", "inner_batches"}),
        "A fault of the CPU's kernel, whose calls are left out: a resizing to one column, the gradient of "
        "bags scaled by frequency, or long Fourier transforms with an inner batch. The first two are left "
        "out only if your PyTorch still has them."},
       {"approximates_with", text(), "A flag with which it is only as precise as in float16."},
       {"values", word("values", {"any", "finite", "ordinary", "structured"}),
        "What the variants may give it. `any` is the default for pointwise and exact operators. `finite` "
        "adds only ties and edge cases, `ordinary` only other sizes from the same range, and `structured` "
        "nothing."},
       {"random", word("random", {"elements", "calls", "permutation", "dropout"}),
        "What its random numbers are like. With `elements` they are independent. `calls` is the default, and "
        "tests no distribution."},
       {"range", range,
        "The range of its random numbers, as two numbers or names of arguments. An integer upper end that an "
        "argument gives is excluded."},
       {"scalars", boolean(), "Its second input may be a Python number or a CPU scalar."},
       {"without",
        list(word("variant", {"layouts", "broadcast", "lazy", "forms", "sizes", "ranks", "empty", "values",
                              "mixing", "flags", "gradients", "second_gradients", "device", "versions"})),
        "Kinds of variant to leave out. `broadcast` is that one layout, `empty` an empty dimension, `ranks` "
        "more dimensions, and `versions` the check of version counters."},
       {"contiguous", list(text()), "Arguments that are given in no other layout."},
       {"keeps_dtype", list(text()), "Arguments that keep their dtype when the others get another."},
       {"host", list(text()), "Arguments that stay on the CPU."},
       {"host_results", positions, "Positions of results that stay on the CPU."},
       {"unspecified", positions, "Positions of results that may be anything."},
       {"unspecified_if_empty", positions, "The same, when the first input is empty."},
       {"on_request", map(integer()),
        "By the name of a flag, the result that counts only when that is true."},
       {"statistics", positions,
        "Positions of results that may have a wider dtype, also as `out=`, and mean nothing for an empty "
        "input."},
       {"truncates", boolean(),
        "An integer result may be that of either neighbour within float32's rounding."},
       {"arguments", map(anything()), "Values that take the place of those in the samples."},
       {"cuda_fails", list(either(text(), &JsonValue::is_object, conditional)),
        "Globs of the keys of findings that CUDA has too. A crash or a hang needs a glob that starts with "
        "that word."},
       {"excuses", list(text()),
        "Parts of errors that PyTorch itself raises for a device. Such a call is `unsupported`."},
       {"longest", integer(), "The greatest length that a dimension is given."},
       {"geometry",
        word("geometry", {"convolution", "pooling", "resizing", "padding", "attention", "layer_norm",
                          "group_norm", "product", "bags"}),
        "The family whose sizes and options the search draws to fit each other."},
       {"fixed", list(text()), "Arguments that the search leaves as the samples give them."},
       {"unpaired", list(word("level", {"inf", "out"})), "What the search tries only by itself."},
       {"long_lists", boolean(), "Its lists of tensors may have any length."},
       {"float32_constants", boolean(), "In float64 it is only as precise as in float32."},
       {"float32_positions", boolean(), "In a 16-bit dtype, the CPU's result in float32 is right too."},
       {"iterates", boolean(),
        "It converges by rotations, whose roundings add up, so its tolerance has 4nε in place of nε/16."},
       {"gradient_cancels", boolean(),
        "PyTorch's formula for its gradient subtracts nearly equal terms, so the spread is found as for a "
        "second derivative."},
       {"logarithm", boolean(), "The imaginary part of its result is an angle, and counts modulo 2 pi."},
       {"keeps_nan", boolean(), "The search gives it NaN, although its `values` are not `any`."},
       {"shows_nan", boolean(),
        "The search gives it NaN, and asks only that the first result, or each of a list, has some NaN if "
        "the CPU's has."},
       {"fills", map(word("fill", {"matrix", "pivots", "sorted", "absent", "slices"})),
        "By argument, the structure that it needs at other sizes: a matrix near the identity, LAPACK's "
        "pivots, sorted values, to be absent, or whole slices of the sample's own tensor."},
       {"axes",
        list(object({required("dimension", integer(), "The index of the axis."),
                     {"arguments", list(text()), "The arguments that have it. By default, all do."},
                     {"least_rank", integer(), "The first of them has it only with so many dimensions."}})),
        "For `structured` values, the only axes that get other lengths. Its flags and real numbers are then "
        "varied too."},
       {"follows_forward", boolean(),
        "It is a backward operator. At other sizes and options, its gradient and saved results are made anew "
        "by its forward operator."},
       {"without_nan", list(text()), "Arguments in which the search puts no NaN."},
       {"adds_in_place", boolean(),
        "Its sums are rounded to the result's dtype after each term, and n is how often the commonest index "
        "occurs. A product that could overflow in some order may do so."},
       {"exact_inputs", boolean(),
        "Its tolerance is that of the result's dtype, however narrow the inputs are. With float8 inputs it "
        "is at least float16's, since matrix units keep fewer bits of such sums."},
       {"scale_free", boolean(),
        "Its results do not depend on the lengths of its vectors along `dim`, so no gradient is taken where "
        "one has a single element. With no `dim`, the vectors are its rows less their means, which need "
        "three."},
       {"sums", boolean(), "Each result is a sum of inputs, or of their products."},
       {"relative", boolean(), "Small results are as precise as the largest."},
       {"chooses_kernels", boolean(),
        "It calls other operators on each device, so `shadow` checks it whole."},
       {"near_zero", boolean(),
        "Its tolerance has no absolute part, since precise small results are the point of the operator."}});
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
