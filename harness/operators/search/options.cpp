// Other values for the arguments that are not data: those of other samples, and some that follow from the
// type.

#include "harness/operators/generate/reshaping.h"
#include "harness/operators/program/call_format.h"
#include "harness/operators/search/search.h"

namespace conform {
namespace {

using nlohmann::json;

c10::TypeKind plain_kind(const c10::Argument& parameter) {
  const c10::TypePtr& type = parameter.real_type();
  return (type->kind() == c10::TypeKind::OptionalType ? type->containedType(0) : type)->kind();
}

bool may_vary(const Call& call, size_t index, const Policy& policy) {
  using Kind = c10::TypeKind;
  const c10::Argument& parameter = call.parameter(index);
  const Kind kind = plain_kind(parameter);
  // A cast of other values may be undefined.
  return !policy.fixed.contains(parameter.name()) && !states_shape(parameter.name()) &&
         !call.is_written(index) && kind != Kind::ScalarTypeType && kind != Kind::DeviceObjType &&
         kind != Kind::LayoutType && kind != Kind::GeneratorType;
}

std::vector<json> other_dimensions(const json& given, int64_t rank, bool is_list) {
  const auto wrapped = [&](int64_t dim) { return is_list ? json::array({dim}) : json(dim); };
  std::vector<json> all{wrapped(-rank), wrapped(rank - 1), wrapped(-1)};
  if (rank > 2) {
    all.push_back(wrapped(-2));
  }
  if (is_list && rank > 1) {
    all.push_back(json::array({-1, 0}));
  }
  json from_other_end = given.is_array() ? given : json::array({given});
  for (json& dim : from_other_end) {
    dim = dim.is_number_integer() ? json(dim.get<int64_t>() + (dim < 0 ? rank : -rank)) : dim;
  }
  all.insert(all.begin(), given.is_array() ? from_other_end : from_other_end.front());
  return all;
}

std::vector<json> other_numbers(const json& given, const c10::Argument& parameter, at::ScalarType dtype) {
  const std::string& name = parameter.name();
  const c10::TypeKind kind = plain_kind(parameter);
  if (name == "eps") {
    return dtype == at::kFloat ? std::vector<json>{0.25, 1e-10} : std::vector<json>{0.25};
  }
  if (kind == c10::TypeKind::IntType || kind == c10::TypeKind::SymIntType) {
    // The CPU takes any number for an enumeration.
    const bool is_enumeration = name == "reduction" || name.ends_with("mode") || name.starts_with("norm");
    return is_enumeration ? std::vector<json>()
                          : std::vector<json>{given.is_number() ? given.get<int64_t>() + 1 : 2};
  }
  if (given.is_number_integer() && !at::isFloatingType(dtype)) {
    return std::abs(given.get<double>()) < 100 ? std::vector<json>{given.get<int64_t>() + 2}
                                               : std::vector<json>();
  }
  if (!at::isFloatingType(dtype) || (!given.is_number() && !given.is_null())) {
    return {};
  }
  const double number = given.is_null() ? 0 : given.get<double>();
  return number == 0 ? std::vector<json>{0.75} : std::vector<json>{number * 1.5, number / 4};
}

std::vector<json> alternatives(const Search& search, const Call& call, size_t index) {
  using Kind = c10::TypeKind;
  const c10::Argument& parameter = call.parameter(index);
  const c10::IValue& value = call.arguments[index];
  const json given = encode_option(parameter, value);
  const Kind kind = plain_kind(parameter);
  const std::vector<Slot> slots = call.slots();
  std::vector<json> all;
  if (kind == Kind::BoolType) {
    all.emplace_back(given != true);
  } else if (names_dimensions(parameter.name()) && kind != Kind::TensorType && !slots.empty()) {
    all = other_dimensions(given, std::max<int64_t>(call.tensor(slots.front()).dim(), 1),
                           kind == Kind::ListType);
  } else if (kind == Kind::IntType || kind == Kind::SymIntType || kind == Kind::FloatType ||
             kind == Kind::NumberType || (kind == Kind::TensorType && given.is_number())) {
    all = other_numbers(given, parameter, search.context.dtype);
  }
  // One of the values that ties have. A comparison whose results are all alike would hide a misread input.
  if (parameter.name() == "other" && kind == Kind::NumberType && search.context.dtype != at::kBool) {
    all.insert(all.begin(), 2);
  }
  for (const Sample* sample : search.context.samples) {
    all.push_back(encode_option(parameter, sample->call.arguments[index]));
  }
  std::erase(all, json());
  if (parameter.type()->kind() == Kind::OptionalType && !value.isNone() &&
      !(value.isTensor() && !value.toTensor().defined())) {
    all.insert(all.begin() + (all.empty() ? 0 : 1), json());
  }
  std::vector<json> distinct;
  for (const json& other : all) {
    if ((other != given || other.is_null()) && std::ranges::count(distinct, other) == 0) {
      distinct.push_back(other);
    }
  }
  return distinct;
}

bool changes_results(const Search& search, const Base& base, const Transform& option) {
  const std::optional<Call> before = search.call_of(base, {});
  const std::optional<Call> after = search.call_of(base, {option});
  if (!before || !after) {
    return false;
  }
  const std::vector<at::Tensor> usual = search.context.transforms.results_of(*before);
  const std::vector<at::Tensor> other = search.context.transforms.results_of(*after);
  const auto is_alike = [](const at::Tensor& left, const at::Tensor& right) {
    if (!left.defined() || !right.defined()) {
      return left.defined() == right.defined();
    }
    // Clearly more than a tolerance.
    return left.sizes() == right.sizes() && left.dtype() == right.dtype() &&
           left.to(at::kComplexDouble).allclose(right.to(at::kComplexDouble), 1e-3, 1e-4, /*equal_nan=*/true);
  };
  return !usual.empty() && !other.empty() && !std::ranges::equal(usual, other, is_alike);
}

/// Other samples, as they are and with values at which a threshold or an epsilon may count.
std::vector<Base> other_bases(const Search& search) {
  VariantContext& context = search.context;
  std::vector<Base> bases;
  for (const Sample* sample : context.choose(0, 8, context.is_rich(), 24)) {
    bases.push_back({sample});
    if (context.policy.allows("values") && search.may_change_data() && !context.policy.is_view) {
      bases.push_back({sample, {search.values("small")}});
    }
    if (context.policy.allows("values") && context.policy.values == "any") {
      bases.push_back({sample, {search.values("ties")}});
      bases.push_back({sample, {search.values("large")}});
      bases.push_back({sample, {search.values("nan")}});
      bases.push_back({sample, {search.values("inf")}});
      bases.push_back({sample, {search.values("-inf")}});
    }
  }
  return bases;
}

}  // namespace

void offer_telling_options(Search& search, const std::vector<Base>& bases) {
  if (search.by_effort(0, 1, 1) == 0 || search.context.op().schema().returns().empty() ||
      search.context.policy.compare == Compare::shape) {
    return;
  }
  std::map<std::string, Transforms> levels_by_argument;
  std::set<std::string> telling;
  for (const Base& base : bases) {
    for (const Transforms& levels : base.options) {
      const std::string& name = levels.front().level;
      levels_by_argument.emplace(name, levels);
      if (!telling.contains(name) &&
          std::ranges::any_of(levels, std::bind_front(changes_results, std::cref(search), std::cref(base)))) {
        telling.insert(name);
      }
    }
  }
  std::erase_if(levels_by_argument, [&](const auto& entry) { return telling.contains(entry.first); });
  const std::vector<Base> others = levels_by_argument.empty() ? std::vector<Base>() : other_bases(search);
  for (const auto& [name, levels] : levels_by_argument) {
    // Each call is offered before the CPU makes it here, so that a crash in it has a program's number.
    const auto tells = [&, &option = levels.front()](const Base& base) {
      return search.offer(base, {}) && search.offer(base, {option}) && changes_results(search, base, option);
    };
    if (std::ranges::none_of(others, tells)) {
      search.arguments_without_effect.push_back(name);
    }
  }
}

void find_options(Search& search, Base& base) {
  const Policy& policy = search.context.policy;
  const bool takes_all = search.may_change_data() || (policy.follows_forward && search.may_change_sizes());
  if (!(takes_all || (!policy.axes.empty() && search.may_change_sizes())) || !policy.allows("flags")) {
    return;
  }
  const Call& call = base.sample->call;
  const size_t most = search.by_effort(2, 5, 8);
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    // Where only some axes are free, other arguments may state sizes. Flags and real numbers do not.
    const c10::TypeKind kind = plain_kind(call.parameter(index));
    if (!may_vary(call, index, policy) ||
        !(takes_all || kind == c10::TypeKind::BoolType || kind == c10::TypeKind::FloatType)) {
      continue;
    }
    Transforms accepted;
    size_t tries = 0;
    for (const json& value : alternatives(search, call, index)) {
      const Transform option = option_transform(call.parameter(index).name(), value);
      if (accepted.size() < most && ++tries <= 2 * most && search.offer(base, {option})) {
        accepted.push_back(option);
      }
    }
    base.options.insert(base.options.end(), accepted.empty() ? 0 : 1, accepted);
  }
}

}  // namespace conform
