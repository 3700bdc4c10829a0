#include "harness/catalog/operators/repeats.h"

#include "harness/catalog/operators/cases.h"

namespace conform {
namespace {

Case repeat_for(const Case& declared, const Case& own) {
  const size_t name = own.id.find('.') + 1;
  Case repeat = declared;
  repeat.id += std::string(kOperatorSuffix) + own.id.substr(name, own.id.find('/') - name);
  repeat.for_operators.clear();
  repeat.follows = own.id;
  repeat.needs = {declared.id, own.id};
  // A vendor has few operators, so they are checked as early as their own cases are.
  repeat.depth = declared.for_operators == "vendor" ? own.depth : std::max(declared.depth, own.depth);
  repeat.parameters.erase("calls");
  for (const char* key : {"operator", "dtype", "calls", "recorded", "policy"}) {
    if (own.parameters.contains(key)) {
      repeat.parameters[key] = own.parameters[key];
    }
  }
  return repeat;
}

}  // namespace

std::vector<Case> repeats_of(const Case& declared, const std::vector<Case>& operator_cases) {
  std::vector<Case> repeats;
  std::string previous;
  for (const Case& own : operator_cases) {
    const std::string name = operator_of(own);
    if (own.area != "ops" || name.empty() || name == previous) {
      continue;
    }
    const std::string dtype = own.parameters.value("dtype", "");
    if (name.starts_with("aten::") ? declared.for_operators == "aten" && dtype == "float32"
                                   : declared.for_operators == "vendor" && !dtype.empty()) {
      repeats.push_back(repeat_for(declared, own));
      previous = name;
    }
  }
  return repeats;
}

}  // namespace conform
