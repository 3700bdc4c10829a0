#include "harness/results/overloads.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "harness/catalog/operators/cases.h"
#include "harness/results/failure_groups.h"
#include "harness/results/result.h"

namespace conform {
namespace {

using Status = OverloadStatus;
using Standing = std::tuple<Status, std::string, bool>;
using ByName = std::map<std::string, Standing>;

Overloads grouped(const ByName& overloads) {
  std::map<Standing, std::vector<std::string>> names;
  for (const auto& [name, standing] : overloads) {
    names[standing].push_back(name);
  }
  Overloads groups;
  for (auto& [standing, operators] : names) {
    const auto& [status, reason, counted] = standing;
    groups.push_back({status, reason, counted, std::move(operators)});
  }
  return groups;
}

}  // namespace

Overloads overloads_of(const KnownOverloads& known, const std::vector<Result>& results,
                       const Catalog& catalog) {
  std::set<std::string_view> reached;
  std::set<std::string> refused;
  for (const Result& result : results) {
    reached.insert(result.op.reached.begin(), result.op.reached.end());
    if (result.outcome == Outcome::unsupported) {
      refused.insert(family_of(result.op.name));
    }
  }
  const auto of_kernel = [&](const std::string& name, bool counted) -> Standing {
    if (reached.contains(name)) {
      return {Status::reached, "Calls of the operator cases came to it.", counted};
    }
    if (refused.contains(family_of(name))) {
      return {Status::refused, "The backend refused its calls.", counted};
    }
    const std::string reason = why_left_out(catalog, name);
    return reason.empty() ? Standing{Status::unreached, "No call of this run came to it.", counted}
                          : Standing{Status::left_out, reason, counted};
  };
  ByName all;
  for (const auto& [names, counted] : {std::pair{&known.counted, true}, {&known.further, false}}) {
    for (const std::string& name : *names) {
      all[name] = of_kernel(name, counted);
    }
  }
  for (const std::string& name : known.composite) {
    all[name] = reached.contains(name)
                    ? of_kernel(name, false)
                    : Standing{Status::composite, "PyTorch builds it from other operators.", false};
  }
  for (const std::string& name : known.other_devices) {
    all[name] = {Status::other_devices,
                 "PyTorch has it only for its own devices, or for tensors that are not dense.", false};
  }
  for (const std::string& name : known.vendor) {
    const bool has_case = std::ranges::any_of(sample_sets(), [&](const std::string& dtype) {
      return catalog.find(operator_case_id(name, dtype)) != nullptr;
    });
    all[name] =
        has_case ? of_kernel(name, false)
                 : Standing{Status::no_case, "Add an entry with its calls and a twin to a case file.", false};
  }
  return grouped(all);
}

Overloads merge_overloads(const Overloads& left, const Overloads& right) {
  ByName all;
  for (const Overloads* side : {&left, &right}) {
    for (const OverloadGroup& group : *side) {
      for (const std::string& name : group.operators) {
        all[name] = std::max(all[name], {group.status, group.reason, group.counted});
      }
    }
  }
  return grouped(all);
}

Reach reach_of(const Overloads& overloads) {
  Reach reach;
  for (const OverloadGroup& group : overloads) {
    const size_t count = group.counted ? group.operators.size() : 0;
    reach.counted += count;
    reach.reached += group.status == Status::reached ? count : 0;
  }
  return reach;
}

std::vector<std::string> unreached_in(const Overloads& overloads) {
  std::vector<std::string> names;
  for (const OverloadGroup& group : overloads) {
    if (group.status >= Status::unreached && group.status < Status::reached) {
      std::ranges::copy_if(group.operators, std::back_inserter(names),
                           [](const std::string& name) { return name.starts_with("aten::"); });
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace conform
