#include "harness/results/failure_groups.h"

#include "harness/catalog/operators/sample_sets.h"
#include "harness/results/repro_names.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

Result failure(const std::string& name, const Words& through = {},
               const std::string& sample_set = "float32") {
  return {.id = operator_case_id(name, sample_set),
          .outcome = Outcome::fail,
          .op = {.name = name, .route = Route::native, .through = through}};
}

Words groups_of(std::vector<Result> results) {
  FailureGroups::assign(results);
  Words groups;
  for (const Result& result : results) {
    groups.push_back(result.op.group);
  }
  return groups;
}

/// The group of the first of `count` operators that fail alike.
std::string group_among(size_t count, const std::function<void(Result&)>& shape) {
  std::vector<Result> results;
  for (size_t number = 0; number < count; ++number) {
    shape(results.emplace_back(failure("aten::op" + std::to_string(number))));
  }
  return groups_of(results).front();
}

TEST_CASE("a failure belongs with the innermost failed operator that it went through") {
  Result passed = failure("aten::view");
  passed.outcome = Outcome::pass;
  CHECK(groups_of({failure("aten::attend", {"aten::block", "aten::mm.out", "aten::view"}),
                   failure("aten::block", {"aten::block", "aten::mm.out"}),
                   failure("aten::mm", {"aten::mm.out"}),
                   failure("aten::neg_", {"aten::view", "aten::sum.out"}),
                   failure("aten::sum", {}, "invalid"), passed}) ==
        Words{"aten::mm", "aten::mm", "aten::mm", "aten::neg", "aten::sum with invalid input", ""});
}

TEST_CASE("an inner operator explains only a failure of its own sort, and first one of its own check") {
  const auto with = [](Result result, Check check, const std::string& found = "") {
    result.op.check = check;
    result.evidence = {.expected = check == Check::exception ? "no exception" : "", .found = found};
    return result;
  };
  CHECK(groups_of(
            {with(failure("aten::abs"), Check::exception, "RuntimeError: not contiguous"),
             with(failure("aten::isinf", {"aten::abs"}), Check::exception, "RuntimeError: not contiguous"),
             with(failure("aten::norm", {"aten::abs"}), Check::exception, "RuntimeError: no queue"),
             with(failure("aten::dist", {"aten::abs"}), Check::result)}) ==
        Words{"aten::abs", "aten::abs", "aten::norm", "aten::dist"});
  CHECK(groups_of({with(failure("aten::alias"), Check::sharing), with(failure("aten::mm"), Check::result),
                   with(failure("aten::linear", {"aten::alias", "aten::mm"}), Check::result)})
            .back() == "aten::mm");
}

TEST_CASE("operators that fail alike are one group only when they are many") {
  const auto transposed = [](Result& result) {
    result.op.variant = "'" + result.op.name + "' is transposed";
    result.op.trigger = "an input is transposed";
  };
  CHECK(group_among(FailureGroups::kMany - 1, transposed) == "aten::op0");
  CHECK(group_among(FailureGroups::kMany, transposed) == "native operators, when an input is transposed");
  CHECK(group_among(9, [](Result& result) {
          result.op.check = Check::exception;
          result.evidence.found = "RuntimeError: no queue";
        }) == "operators that raise RuntimeError: no queue");
  CHECK(group_among(9, [](Result& result) { result.op.route = Route::fallback; }) == "fallback operators");
  CHECK(group_among(9, [](Result& result) { result.evidence.found = "3 of 8 elements differ"; }) ==
        "aten::op0");
}

TEST_CASE("triggers that one mistake gives are one group, whichever argument they are in") {
  std::vector<Result> results;
  for (const char* trigger :
       {"offset", "in_place+offset", "out+out=offset", "gradients+offset", "offset", "longer"}) {
    Result& result = results.emplace_back(failure("aten::op" + std::to_string(results.size())));
    result.op.variant = trigger;
    result.findings = {{.key = std::string("result:") + trigger}};
  }
  const Words groups = groups_of(results);
  CHECK(std::ranges::count(groups, "native operators, when a tensor is at an offset") == 5);
  CHECK(groups.back() == "aten::op5");
}

TEST_CASE("a dtype is the cause when many operators are wrong in it, and right in float32") {
  std::vector<Result> results;
  for (const char* name : {"aten::a", "aten::b", "aten::c", "aten::d", "aten::e", "aten::f"}) {
    results.push_back(failure(name, {}, "bfloat16"));
  }
  results.push_back(failure("aten::f"));
  const Words groups = groups_of(results);
  CHECK(Words(groups.begin() + 4, groups.end()) ==
        Words{"native operators, in bfloat16", "aten::f", "aten::f"});
}

TEST_CASE("scripts get safe names that differ") {
  ReproNames names;
  const auto path_for = [&](const std::string& id, const std::string& script = "pass") {
    Result result{.id = id, .op = {.script = script, .repro = "/etc/old"}};
    names.assign(result);
    return result.op.repro;
  };
  CHECK(path_for("ops.aten.add.Tensor/dtype=float32") == "repro/aten.add.Tensor-float32.py");
  CHECK(path_for("ops.aten.add.tensor/dtype=float32") == "repro/aten.add.tensor-float32-2.py");
  CHECK(path_for("../a b/$c") == "repro/_.._a_b__c.py");
  CHECK(path_for(std::string(999, 'x')).size() < 200);
  CHECK(path_for("ops.a.b", "").empty());
}

}  // namespace
}  // namespace conform::testing
