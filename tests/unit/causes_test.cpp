#include "harness/results/causes.h"

#include "harness/catalog/operators/sample_sets.h"
#include "harness/results/failure_groups.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

Result wrong_operator(const std::string& name) {
  return {.id = operator_case_id(name, "float32"),
          .area = "ops",
          .outcome = Outcome::fail,
          .op = {.name = name, .route = Route::native, .check = Check::result}};
}

Result failed_case(const std::string& id, const Words& through = {}) {
  return {.id = id,
          .area = id.substr(0, id.find('.')),
          .requirement = id,
          .outcome = Outcome::fail,
          .op = {.through = through}};
}

Result raising(Result result, const std::string& error) {
  result.evidence = {.expected = "no exception", .found = "RuntimeError: " + error};
  result.op.check = result.op.name.empty() ? Check::none : Check::exception;
  return result;
}

Result with_copy(Result result, const std::string& copy) {
  result.copies = {copy};
  return result;
}

using Causes = std::map<std::string, size_t>;

Causes causes_of(std::vector<Result> results) {
  Run run;
  run.results = std::move(results);
  FailureGroups::assign(run.results);
  Causes causes;
  for (const Cause& cause : find_causes(run)) {
    causes[cause.title] = cause.failed;
  }
  return causes;
}

TEST_CASE("long errors that differ in one word are one cause, and short ones are not") {
  CHECK(causes_of({raising(wrong_operator("aten::sin"), "could not build the program unary for this device"),
                   raising(wrong_operator("aten::add"), "could not build the program binary for this device"),
                   raising(wrong_operator("aten::mm"), "bad stride"),
                   raising(wrong_operator("aten::bmm"), "bad rank")}) ==
        Causes{{"many calls raise RuntimeError: could not build the program * for this device", 2},
               {"aten::mm raises", 1},
               {"aten::bmm raises", 1}});
}

TEST_CASE("a plain word stays in an error, though the case called an operator of that name") {
  CHECK(causes_of({raising(wrong_operator("aten::sin"), "must be contiguous"),
                   raising(failed_case("tensor.fill", {"aten::contiguous"}), "must be contiguous")}) ==
        Causes{{"many calls raise RuntimeError: must be contiguous", 2}});
}

TEST_CASE("a contract case goes with a wrong kernel only if its values differ, or it is about that kernel") {
  Result values = failed_case("autograd.training", {"aten::mm"});
  values.evidence.first = "[0] expected 1, got 2";
  CHECK(
      causes_of({wrong_operator("aten::mm"), values, failed_case("amp.lower_policy", {"aten::mm"}),
                 wrong_operator("aten::is_set_to"), failed_case("storage.is_set_to", {"aten::is_set_to"})}) ==
      Causes{{"aten::mm is wrong", 2}, {"amp.lower_policy is not met", 1}, {"aten::is_set_to is wrong", 2}});
}

TEST_CASE("a copy that raises does not explain wrong values") {
  const std::string kind = "offset upload";
  CHECK(causes_of({with_copy(raising(failed_case("copy.into_view"), "unaligned"), kind),
                   with_copy(raising(wrong_operator("aten::sin"), "unaligned"), kind),
                   with_copy(wrong_operator("aten::cos"), kind)}) ==
        Causes{{"aten::_copy_from raises for an offset upload", 2}, {"aten::cos is wrong", 1}});
}

}  // namespace
}  // namespace conform::testing
