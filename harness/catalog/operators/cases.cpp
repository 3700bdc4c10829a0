#include "harness/catalog/operators/cases.h"

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/arithmetic.h"
#include "harness/catalog/patterns.h"

namespace conform {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

/// The calls of one case.
struct Material {
  std::vector<const OperatorEntry*> entries;
  json recorded;
};

struct Overload {
  bool is_common = false;
  bool may_be_absent = false;
  std::map<std::string, Material> by_sample_set;
};

std::string round_trip_of(const std::string& dtype) { return "copy.round_trip/dtype=" + dtype; }

/// The first entry that names a twin, or null.
const OperatorEntry* entry_with_twin(const Material& material) {
  const OperatorEntry* first = nullptr;
  for (const OperatorEntry* entry : material.entries) {
    if (first != nullptr && !entry->twin.empty() &&
        (entry->twin != first->twin || entry->twin_file != first->twin_file)) {
      entry->source.at("twin").fail(entry->name + " has another twin at " + first->source.at("twin").place());
    }
    first = entry->twin.empty() ? first : entry;
  }
  return first;
}

class CaseMaker {
 public:
  CaseMaker(const OperatorSources& sources, const OperatorSettings& settings, const Catalog& catalog)
      : sources_(sources), settings_(settings), catalog_(catalog) {}

  std::vector<Case> make() {
    gather();
    if (!overloads_.empty() || !sources_.workloads.empty()) {
      find_uses();
    }
    std::vector<Case> cases;
    for (const auto& [name, overload] : overloads_) {
      add_cases(name, overload, cases);
    }
    if (settings_.samples.lacks_python || !settings_.samples.failure.empty()) {
      cases.push_back({.id = std::string(kRecordedCallsCase),
                       .area = "ops",
                       .requirement = requirement(kCommonOperatorsMatch),
                       .parameters = {{"failure", valid_utf8(settings_.samples.failure)}},
                       .depth = Depth::standard});
    }
    if (catalog_.requirements.contains(kVendorOperatorsAgree)) {
      cases.push_back(vendor_operators_case());
    }
    for (const auto& [recording, is_bundled] : sources_.workloads) {
      for (const auto& [name, calls] : recording.operators) {
        add_workload_case(recording, name, calls, is_bundled, cases);
      }
    }
    return cases;
  }

 private:
  void gather() {
    for (size_t index = 0; index < sources_.entries.size(); ++index) {
      const OperatorEntry& entry = sources_.entries[index];
      Overload& overload = overloads_[entry.name];
      const bool is_built_in = index < sources_.built_in && entry.name.starts_with("aten::");
      overload.is_common |= is_built_in && entry.depth == Depth::quick;
      overload.may_be_absent |= is_built_in && entry.depth != Depth::quick;
      for (const std::string& dtype : entry.dtypes) {
        if (std::ranges::find(sample_sets(), dtype) == sample_sets().end()) {
          entry.source.at("dtypes").fail("no case can be in " + dtype +
                                         ", which has no capability check; give it as a tensor's 'dtype'");
        }
        overload.by_sample_set[dtype].entries.push_back(&entry);
      }
    }
    for (const auto& [sample_set, index] : settings_.samples.by_name) {
      const std::string file = index.file.string();
      for (const auto& [name, extent] : index.operators) {
        Material& material = overloads_[name].by_sample_set[sample_set];
        // A case must have the same calls whatever else is selected.
        if (material.entries.empty() || depth_of_sample_set(sample_set) <= settings_.depth) {
          json& recorded = material.recorded;
          recorded["file"] = file;
          recorded["offset"] = extent.offset;
          recorded["length"] = extent.length;
        }
      }
    }
  }

  [[noreturn]] static void fail_for_want_of(const std::string& name) {
    throw InputError("operator cases need " + in_quotes(name) + ", which no case file defines");
  }

  const std::string& provider(const std::string& capability) const {
    const auto found = catalog_.providers.find(capability);
    if (found == catalog_.providers.end()) {
      fail_for_want_of(capability);
    }
    return found->second;
  }

  std::string known_case(std::string id) const {
    if (catalog_.find(id) == nullptr) {
      fail_for_want_of(id);
    }
    return id;
  }

  const char* requirement(const char* slug) const {
    if (!catalog_.requirements.contains(slug)) {
      fail_for_want_of(slug);
    }
    return slug;
  }

  void find_uses() {
    for (const std::string& sample_set : sample_sets()) {
      if (sample_set != kInvalidSampleSet) {
        uses_.push_back(provider(sample_set));
      }
    }
    for (const char* capability :
         {"autograd", "multi_device", "storage", "generator", "device_synchronize", "memory_statistics"}) {
      uses_.push_back(provider(capability));
    }
    for (const char* id : {kReadsNegatedCase, kReadsConjugatedCase, kThreadsCase}) {
      uses_.push_back(known_case(id));
    }
  }

  std::vector<const OperatorPolicy*> policies_of(const std::string& name) const {
    std::vector<const OperatorPolicy*> policies;
    for (const OperatorPolicy& policy : sources_.policies) {
      if (policy.matches(name)) {
        policies.push_back(&policy);
      }
    }
    return policies;
  }

  /// Null when a policy excludes it.
  Case* add_case(const std::string& name, const std::string& sample_set, bool is_common,
                 const std::vector<const OperatorPolicy*>& policies, std::vector<Case>& cases) const {
    if (std::ranges::any_of(policies,
                            [&](const OperatorPolicy* policy) { return policy->excludes(sample_set); })) {
      return nullptr;
    }
    Case& point = cases.emplace_back(make_case(name, sample_set, is_common));
    add_settings(point.parameters);
    json keys = json::object();
    for (const OperatorPolicy* policy : policies) {
      policy->apply(sample_set, keys);
    }
    if (keys.contains("required_for")) {
      point.required_for = keys["required_for"].get<Profile>();
      keys.erase("required_for");
    }
    if (!keys.empty()) {
      point.parameters["policy"] = std::move(keys);
    }
    return &point;
  }

  void add_cases(const std::string& name, const Overload& overload, std::vector<Case>& cases) const {
    const std::vector<const OperatorPolicy*> policies = policies_of(name);
    for (const std::string& sample_set : sample_sets()) {
      const auto material = overload.by_sample_set.find(sample_set);
      if (Case* point = material == overload.by_sample_set.end()
                            ? nullptr
                            : add_case(name, sample_set, overload.is_common, policies, cases)) {
        add_calls(material->second, *point);
        if (overload.may_be_absent) {
          point->parameters["may_be_absent"] = true;
        }
      }
    }
  }

  /// One case for all, since no id may depend on the backend.
  Case vendor_operators_case() const {
    json named = json::array();
    for (const auto& [name, overload] : overloads_) {
      named.insert(named.end(), name.starts_with("aten::") ? 0 : 1, name);
    }
    return {.id = "ops.vendor_operators",
            .area = "ops",
            .requirement = kVendorOperatorsAgree,
            .probe = {.name = "vendor_operators"},
            .parameters = {{"with_cases", named}},
            .needs = {provider("float32"), known_case(round_trip_of("float32"))},
            .uses = uses_,
            .depth = Depth::standard,
            .worker = WorkerKind::fresh,
            .applies_to = AppliesTo::privateuse1};
  }

  /// Its calls may have any dtypes, and are governed as float32's are.
  void add_workload_case(const Recording& recording, const std::string& name, const Recording::Calls& calls,
                         bool is_bundled, std::vector<Case>& cases) const {
    Case* point = add_case(name, "float32", false, policies_of(name), cases);
    if (point == nullptr) {
      return;
    }
    point->id =
        "workload." + recording.name + std::string(family_of_case(point->id).substr(point->area.size()));
    point->area = "workload";
    point->requirement = requirement(calls.has_gradients ? kWorkloadGradientsMatch : kWorkloadCallsMatch);
    point->depth = is_bundled ? Depth::standard : Depth::quick;
    const bool trains = std::ranges::any_of(recording.operators,
                                            [](const auto& entry) { return entry.second.has_gradients; });
    // The other bundled models use operators that no profile promises.
    const bool defines_profiles =
        std::ranges::any_of(std::array{"cnn_", "lstm_", "decoder_"},
                            [&](const char* model) { return recording.name.starts_with(model); });
    point->required_for = is_bundled && defines_profiles
                              ? std::optional(trains ? Profile::training : Profile::inference)
                              : std::nullopt;
    point->parameters.update(
        {{"workload", recording.name},
         {"uses", calls.uses},
         {"recorded",
          {{"file", recording.file.string()}, {"offset", calls.offset}, {"length", calls.length}}}});
  }

  Case make_case(const std::string& name, const std::string& sample_set, bool is_common) const {
    const bool invalid = sample_set == kInvalidSampleSet;
    const std::string dtype = invalid ? "float32" : sample_set;
    const char* slug = invalid ? kOperatorsRefuse : is_common ? kCommonOperatorsMatch : kOtherOperatorsMatch;
    Case point{.id = operator_case_id(name, sample_set),
               .area = "ops",
               .requirement = requirement(slug),
               .probe = {.name = kOperatorProbe},
               .needs = {provider(dtype), known_case(round_trip_of(dtype))},
               .uses = uses_,
               .depth = depth_of_sample_set(sample_set)};
    add_precision_cases(name, point);
    point.parameters["operator"] = name;
    point.parameters[invalid ? "inputs" : "dtype"] = sample_set;
    return point;
  }

  /// Then a precision that is not declared fails the gate, however few cases are selected.
  void add_precision_cases(const std::string& name, Case& point) const {
    for (const Product product : products_of(name)) {
      if (catalog_.find(precision_case(product)) != nullptr) {
        point.uses.push_back(precision_case(product));
      }
    }
  }

  void add_calls(const Material& material, Case& point) const {
    point.depth = material.recorded.is_null() ? Depth::deep : point.depth;
    for (const OperatorEntry* entry : material.entries) {
      point.depth = std::min(point.depth, entry->depth);
      for (const json& call : entry->calls) {
        point.parameters["calls"].push_back(call);
      }
    }
    if (const OperatorEntry* entry = entry_with_twin(material)) {
      point.parameters["twin"] = entry->twin;
      add_precision_cases(entry->twin, point);
      if (!entry->twin_file.empty()) {
        point.parameters["twin_file"] = entry->twin_file.string();
      }
    }
    if (!material.recorded.is_null()) {
      point.parameters["recorded"] = material.recorded;
    }
  }

  void add_settings(json& parameters) const {
    parameters["depth"] = name_of(settings_.depth);
    if (settings_.no_fallback) {
      parameters["no_fallback"] = true;
    }
    if (settings_.large) {
      parameters["large"] = true;
    }
    if (settings_.max_elements > 0) {
      parameters["max_elements"] = settings_.max_elements;
    }
  }

  const OperatorSources& sources_;
  const OperatorSettings& settings_;
  const Catalog& catalog_;
  std::map<std::string, Overload> overloads_;
  Words uses_;
};

}  // namespace

std::vector<Case> make_operator_cases(const OperatorSources& sources, const OperatorSettings& settings,
                                      const Catalog& catalog) {
  return CaseMaker(sources, settings, catalog).make();
}

std::string why_left_out(const Catalog& catalog, const std::string& name) {
  for (const std::shared_ptr<const OperatorPolicy>& policy : catalog.exclusions) {
    if (policy->matches(name)) {
      return policy->reason();
    }
  }
  return "";
}

std::string operator_of(const Case& point) {
  const auto name = point.parameters.find("operator");
  const bool has_one =
      point.probe.name == kOperatorProbe && name != point.parameters.end() && name->is_string();
  return has_one ? name->get<std::string>() : "";
}

}  // namespace conform
