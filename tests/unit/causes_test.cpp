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

Result triggered(Result result, const std::string& key) {
  result.findings = {{.key = key}};
  result.op.variant = key;
  return result;
}

Result in_dtype(Result result, const std::string& dtype) {
  result.id = operator_case_id(result.op.name, dtype);
  return result;
}

Result crashed(Result result, const Evidence& evidence) {
  result.outcome = Outcome::crash;
  result.evidence = evidence;
  return result;
}

Causes causes_of(std::vector<Result> results, Run run = {}) {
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

TEST_CASE("crashes in the C library's allocator are one cause, which is not a missing allocator") {
  const std::string stack =
      "  libc.so.6+0x3c050\n  malloc (libc.so.6)\n  at::detail::empty_generic() (libtorch_cpu.so)";
  CHECK(causes_of(
            {crashed(wrong_operator("aten::sin"), {.signal = "SIGSEGV", .stack = stack}),
             crashed(wrong_operator("aten::cos"), {.signal = "SIGABRT", .output = "free(): invalid pointer"}),
             crashed(wrong_operator("aten::exp"), {.signal = "SIGABRT", .output = "no such kernel"})}) ==
        Causes{{"many calls die of a corrupted heap", 2}, {"aten::exp crashes", 1}});
}

TEST_CASE("errors that say in any words that a call is not supported are one cause") {
  CHECK(causes_of({raising(wrong_operator("aten::avg_pool2d"), "ceil mode is not implemented"),
                   raising(wrong_operator("aten::nll_loss"), "weights aren't supported"),
                   raising(wrong_operator("aten::mm"), "bad stride")}) ==
        Causes{{"many calls are refused with another error than NotImplementedError", 2},
               {"aten::mm raises", 1}});
}

TEST_CASE("kernels that trip over an empty out= are one cause, whatever they then do") {
  const std::string key = "exception:out+out=empty";
  Result left_empty = wrong_operator("aten::eye");
  left_empty.evidence.found = "result 0: float32 [0]";
  CHECK(causes_of({triggered(raising(wrong_operator("aten::add"), "cannot broadcast"), key),
                   triggered(raising(wrong_operator("aten::sub"), "cannot broadcast"), key),
                   triggered(raising(wrong_operator("aten::mm"), "bad matrix"), key),
                   triggered(wrong_operator("aten::sum"), "result:out+out=empty"),
                   triggered(left_empty, "result"),
                   raising(failed_case("tensor.no_elements"), "cannot broadcast")}) ==
        Causes{{"native operators fail when out= is empty", 6}});
}

TEST_CASE(
    "kernels that are wrong in one dtype are one cause whatever triggers it, and explain no other dtype") {
  std::vector<Result> results{wrong_operator("aten::linear")};
  results.front().op.through = {"aten::mm"};
  for (const std::string name : {"mm", "add", "mul", "div", "eq"}) {
    results.push_back(
        in_dtype(triggered(wrong_operator("aten::" + name), "result:option=" + name), "bfloat16"));
  }
  CHECK(causes_of(results) == Causes{{"native operators fail in bfloat16", 5}, {"aten::linear is wrong", 1}});
}

TEST_CASE("an error that is also raised with no awkward copy is not the copy's") {
  CHECK(causes_of({with_copy(raising(failed_case("copy.from_view"), "no compiler"), "strided download"),
                   raising(wrong_operator("aten::sin"), "no compiler"),
                   raising(wrong_operator("aten::cos"), "no compiler")}) ==
        Causes{{"many calls raise RuntimeError: no compiler", 3}});
}

TEST_CASE("many requirements that fail only with the second device are one cause") {
  const auto failing = [](const std::string& slug, const std::string& matrix) {
    Result result = failed_case(slug);
    result.id += matrix;
    return result;
  };
  std::vector<Result> results{failing("rng.seed", "/on=first"), failing("rng.seed", "/on=second")};
  for (const std::string slug : {"device.a", "device.b", "memory.c", "streams.d"}) {
    results.push_back(failing(slug, "/on=first,current=second"));
  }
  CHECK(causes_of(results).size() == 5);
  results.push_back(failing("storage.e", "/on=second"));
  CHECK(causes_of(results) ==
        Causes{{"many cases fail only with the second device", 5}, {"rng.seed is not met", 2}});
}

TEST_CASE("a requirement goes with one that explains it, if that has failed too") {
  Run run;
  run.requirements["rng.state"].explained_by = {"rng.own", "rng.seed"};
  CHECK(causes_of({failed_case("rng.state"), failed_case("rng.seed")}, run) ==
        Causes{{"rng.seed is not met", 2}});
  CHECK(causes_of({failed_case("rng.state")}, run) == Causes{{"rng.state is not met", 1}});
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
