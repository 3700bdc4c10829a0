// The in-place and out= forms of a call, and writes through a view.

#include <ATen/ops/empty.h>

#include "harness/operators/generate/variants.h"

namespace conform {
namespace {

using Arguments = std::vector<c10::Argument>;

std::vector<c10::OperatorHandle> overloads_of(const std::string& name) {
  static const auto all = [] {
    std::multimap<std::string, c10::OperatorName> names;
    for (const c10::OperatorName& op : c10::Dispatcher::singleton().getAllOpNames()) {
      names.emplace(op.name, op);
    }
    return names;
  }();
  std::map<std::string, c10::OperatorHandle> sorted;
  for (auto [entry, end] = all.equal_range(name); entry != end; ++entry) {
    if (const auto op = c10::Dispatcher::singleton().findSchema(entry->second)) {
      sorted.emplace(entry->second.overload_name, *op);
    }
  }
  std::vector<c10::OperatorHandle> overloads;
  overloads.reserve(sorted.size());
  for (const auto& [overload, op] : sorted) {
    overloads.push_back(op);
  }
  return overloads;
}

bool same_parameter(const c10::Argument& left, const c10::Argument& right) {
  return left.name() == right.name() && *left.type() == *right.type();
}

std::optional<c10::OperatorHandle> in_place_form(const c10::OperatorHandle& op) {
  for (const c10::OperatorHandle& other : overloads_of(op.schema().name() + "_")) {
    if (std::ranges::equal(op.schema().arguments(), other.schema().arguments(), same_parameter) &&
        !other.hasTag(at::Tag::inplace_view)) {
      return other;
    }
  }
  return std::nullopt;
}

/// The out= form of a factory lacks the options that `out` settles.
bool is_option(const c10::Argument& parameter) {
  const std::string& name = parameter.name();
  return name == "dtype" || name == "layout" || name == "device" || name == "pin_memory";
}

std::optional<c10::OperatorHandle> out_form(const c10::OperatorHandle& op) {
  const Arguments& own = op.schema().arguments();
  Arguments without_options = own;
  std::erase_if(without_options, is_option);
  for (const c10::OperatorHandle& other : overloads_of(op.schema().name())) {
    Arguments inputs = other.schema().arguments();
    const size_t outputs = std::erase_if(inputs, [](const c10::Argument& parameter) {
      return parameter.is_out() && parameter.type()->kind() == c10::TypeKind::TensorType;
    });
    if (outputs > 0 && outputs == op.schema().returns().size() &&
        (std::ranges::equal(own, inputs, same_parameter) ||
         std::ranges::equal(without_options, inputs, same_parameter))) {
      return other;
    }
  }
  return std::nullopt;
}

/// Gets a tensor of the result's shape, and gives the one to pass as out.
using MakeOut = std::function<std::optional<at::Tensor>(const at::Tensor& fitting, const Call& call)>;

Dress with_out(const c10::OperatorHandle& form, CallChecker& checker, const MakeOut& make) {
  return [=, &checker](const Call& call) -> std::optional<Trial> {
    const std::optional<Observation> cpu = checker.on_cpu({.call = call});
    Trial trial{.call = {.op = form}};
    size_t result = 0;
    for (const c10::Argument& parameter : form.schema().arguments()) {
      if (!parameter.is_out()) {
        const int index = call.op.schema().argumentIndexWithName(parameter.name()).value();
        trial.call.on_host[trial.call.arguments.size()] = call.on_host[index];
        trial.call.arguments.push_back(call.arguments[index]);
        continue;
      }
      const at::Tensor value = cpu ? cpu->results.at(result++).value : at::Tensor();
      const std::optional<at::Tensor> out =
          value.defined() ? make(sentinels(value.sizes(), value.scalar_type()), call) : std::nullopt;
      if (!out) {
        return std::nullopt;
      }
      trial.call.arguments.emplace_back(*out);
    }
    return trial;
  };
}

void generate_in_place(VariantContext& context, const Call& call, const c10::OperatorHandle& form) {
  Call in_place = call;
  in_place.op = form;
  if (!context.offer({"it is called in place", in_place})) {
    return;
  }
  for (const Arrangement arrangement : {Arrangement::offset, Arrangement::gapped, Arrangement::transposed}) {
    context.offer({std::string("it is called in place on a view that is ") + describe(arrangement), in_place,
                   [=](const Call& given) { return with_arrangement(given, 0, arrangement); }});
  }
}

void generate_out(VariantContext& context, const Call& call, const c10::OperatorHandle& form) {
  const auto offer = [&](const std::string& difference, const MakeOut& make) {
    return context.offer({difference, call, with_out(form, context.checker, make)});
  };
  if (!offer("it is given out=", [](const at::Tensor& fitting, const Call& /*call*/) { return fitting; })) {
    return;
  }
  offer("out= is empty",
        [](const at::Tensor& fitting, const Call& /*call*/) { return at::empty({0}, fitting.dtype()); });
  const auto generate_view = [&](Arrangement arrangement) {
    offer(std::string("out= is a view that is ") + describe(arrangement),
          [=](const at::Tensor& fitting, const Call& /*call*/) { return arranged(fitting, arrangement); });
  };
  generate_view(Arrangement::offset);
  generate_view(Arrangement::gapped);
  if (context.effort == VariantContext::Effort::light) {
    return;
  }
  generate_view(Arrangement::transposed);
  offer("out= has the wrong size", [](const at::Tensor& fitting, const Call& /*call*/) {
    return sentinels({fitting.numel() + 3}, fitting.scalar_type());
  });
  const std::string& name = call.op.schema().name();
  if (call.op.hasTag(at::Tag::pointwise) || name == "aten::addmm" || name == "aten::baddbmm") {
    offer("out= is the first input",
          [](const at::Tensor& fitting, const Call& given) -> std::optional<at::Tensor> {
            const c10::IValue& first = given.arguments.front();
            const bool fits = given.op.schema().returns().size() == 1 && first.isTensor() &&
                              !given.on_host[0] && !is_python_number(first.toTensor()) &&
                              first.toTensor().sizes() == fitting.sizes() &&
                              first.toTensor().dtype() == fitting.dtype();
            return fits ? std::optional(first.toTensor()) : std::nullopt;
          });
  }
}

}  // namespace

void generate_forms(VariantContext& context) {
  const c10::OperatorHandle& op = context.calls.front()->op;
  const std::vector<const Call*> calls = context.choose(1, 2, rich_among(context.calls));
  if (context.policy.is_view) {
    for (const Call* call : calls) {
      context.offer({"the result is written to", *call,
                     [](const Call& given) { return Trial{.call = given, .writes_through = true}; }});
    }
    return;
  }
  if (op.schema().is_mutable() || context.checker.twin()) {
    return;
  }
  const std::optional<c10::OperatorHandle> in_place = in_place_form(op);
  const std::optional<c10::OperatorHandle> out = out_form(op);
  for (const Call* call : calls) {
    if (in_place) {
      generate_in_place(context, *call, *in_place);
    }
    if (out) {
      generate_out(context, *call, *out);
    }
  }
}

}  // namespace conform
