#include <map>

#include "harness/operators/search/covering.h"
#include "harness/results/findings.h"
#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

constexpr const char* kSumOfRows = R"({"self": [6, 5, 3], "dim": [1]})";

OperatorRequest search_of(const char* op, const char* call) { return request_for(op, call, Depth::standard); }

at::Tensor self_of(const Values& arguments) { return arguments.front().toTensor(); }

TEST_CASE("a covering needs far fewer rows than there are combinations") {
  const std::vector<std::string> levels{"a", "b", "c", "d"};
  Covering covering(GENERATE(1, 2, 3), /*triples=*/false);
  std::set<std::array<size_t, 4>> met;
  for (int count = 0; count < 40; ++count) {
    std::vector<size_t> row;
    for (size_t factor = 0; factor < 6; ++factor) {
      const size_t level = covering.choose(std::to_string(factor), levels);
      for (size_t earlier = 0; earlier < factor; ++earlier) {
        met.insert({earlier, row[earlier], factor, level});
      }
      row.push_back(level);
    }
    covering.end_row(/*has_run=*/true);
  }
  CHECK(met.size() == size_t{15} * 16);
  CHECK((covering.covered() == std::ssize(met) && covering.possible() == covering.covered()));
}

TEST_CASE("only an operator with a kernel of its own is searched") {
  CHECK(run_operator_case(search_of("aten::sin", R"({"self": [3, 4]})")).op.pairs_covered > 50);
  CHECK(run_operator_case(search_of("aten::cos", R"({"self": [3, 4]})")).op.pairs == 0);
}

TEST_CASE("a fault that takes two conditions is keyed by both") {
  const FakeFault fault("aten::sum", [](const Values& arguments) {
    return self_of(arguments).dim() >= 5 && self_of(arguments).stride(-1) == 2;
  });
  const Result result = run_operator_case(search_of("aten::sum.dim_IntList", kSumOfRows));
  CHECK(std::ranges::count(result.findings, "result:gapped+rank", &CaseFinding::key) == 1);
}

TEST_CASE("a fault past a length names that length, in a short script") {
  const int64_t first_wrong = GENERATE(32'768, 50'000, 65'537);
  const FakeFault fault("aten::sin", [&](const Values& arguments) {
    return self_of(arguments).dim() > 0 && self_of(arguments).size(-1) >= first_wrong;
  });
  const Result result = run_operator_case(search_of("aten::sin", R"({"self": [3, 4]})"));
  CHECK_THAT(result.message, ContainsSubstring(c10::str("wrong from a length of ", first_wrong, ", and ",
                                                        first_wrong - 1, " is right")));
  CHECK(result.op.script.size() < 100'000);
}

TEST_CASE("a limit on sizes keeps larger calls from the device, and the result says so") {
  const FakeFault fault("aten::sin",
                        [](const Values& arguments) { return self_of(arguments).numel() > 2000; });
  OperatorRequest request = search_of("aten::sin", R"({"self": [3, 4]})");
  request.parameters.max_elements = 2000;
  const Result result = run_operator_case(request);
  CHECK(result.outcome == Outcome::pass);
  CHECK_THAT(result.message, ContainsSubstring("more than 2000 elements"));
  // So a baseline notices when the limit is lowered.
  CHECK(result.op.refused.contains(kCappedKind));
}

TEST_CASE("one wrong element in the middle of a huge call is found, and the script repeats a small one") {
  const FakeFault fault(
      "aten::sin", [](const Values& arguments) { return self_of(arguments).numel() > 5'000'000; },
      [](const at::Tensor& result) { result.view(-1)[4'999'999].add_(1); });
  const Result result = run_operator_case(search_of("aten::sin", R"({"self": [3, 4]})"));
  CHECK(result.outcome == Outcome::fail);
  CHECK_THAT(result.op.script, ContainsSubstring("tiling=Tiling("));
  CHECK(result.op.script.size() < 100'000);
}

TEST_CASE("a matrix keeps its structure at other sizes") {
  const FakeFault fault("aten::linalg_cholesky_ex",
                        [](const Values& arguments) { return self_of(arguments).size(-1) > 40; });
  OperatorRequest request =
      search_of("aten::linalg_cholesky_ex",
                R"({"self": {"sizes": [3, 3], "fill": "positive_definite"}, "check_errors": true})");
  request.parameters.policy = {{"values", "structured"}};
  CHECK(run_operator_case(request).outcome == Outcome::pass);
  request.parameters.policy["fills"] = {{"self", "matrix"}};
  CHECK_THAT(run_operator_case(request).message, ContainsSubstring("wrong from a length of 41"));
}

TEST_CASE("a NaN may spread farther than on the CPU, and may not vanish") {
  const bool hides = GENERATE(false, true);
  const FakeFault fault(
      "aten::mm", [](const Values& /*arguments*/) { return true; },
      [&](const at::Tensor& result) {
        if (result.isnan().any().item<bool>()) {
          result.fill_(hides ? 0 : NAN);
        }
      });
  OperatorRequest request = search_of("aten::mm", R"({"self": [3, 4], "mat2": [4, 5]})");
  request.parameters.policy = {{"shows_nan", true}};
  CHECK(run_operator_case(request).outcome == (hides ? Outcome::fail : Outcome::pass));
}

TEST_CASE("an option that changes no result is named") {
  const auto without_effect = [](const char* op, const char* call) {
    return run_operator_case(search_of(op, call)).op.arguments_without_effect;
  };
  CHECK(without_effect("aten::sum.dim_IntList", kSumOfRows).empty());
  // Of a single element, there is no order to choose.
  OperatorRequest request = search_of("aten::topk", R"({"self": [1], "k": 1})");
  request.parameters.policy = {{"compare", "exact"}};
  CHECK(std::ranges::count(run_operator_case(request).op.arguments_without_effect, "largest") == 1);
}

TEST_CASE("a stale cache comes first, with a script that makes the earlier call") {
  std::map<Sizes, Sizes> dims_by_shape;
  const FakeFault fault("aten::sum", [&](const Values& arguments) {
    const Sizes dims = arguments[1].isNone() ? Sizes() : arguments[1].toIntVector();
    return dims_by_shape.try_emplace(self_of(arguments).sizes().vec(), dims).first->second != dims;
  });
  const Result result = run_operator_case(search_of("aten::sum.dim_IntList", kSumOfRows));
  CHECK(result.findings.at(0).key == "result:earlier_call");
  CHECK_THAT(result.op.script, ContainsSubstring("earlier=[earlier0]"));
}

TEST_CASE("a result that is wrong now and then gets a script that repeats the call") {
  int calls = 0;
  const FakeFault fault("aten::sin", [&](const Values& /*arguments*/) { return ++calls % 100 == 0; });
  CHECK_THAT(run_operator_case(search_of("aten::sin", R"({"self": [3, 4]})")).op.script,
             ContainsSubstring("repeats="));
}

TEST_CASE("a pass says how much of the tolerance it used") {
  const FakeFault fault(
      "aten::sin", [](const Values& arguments) { return self_of(arguments).scalar_type() == at::kFloat; },
      [](const at::Tensor& result) { result.mul_(1 + 4e-6); });
  const Result result = run_operator_case(search_of("aten::sin", R"({"self": [3, 4]})"));
  CHECK(
      (result.outcome == Outcome::pass && result.op.tolerance_used > 0.3 && result.op.tolerance_used < 0.5));
}

}  // namespace
}  // namespace conform::testing
