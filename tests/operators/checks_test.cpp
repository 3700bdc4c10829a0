#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

constexpr const char* kMatrix = R"({"self": [3, 4]})";

bool always(const Values& /*arguments*/) { return true; }

TEST_CASE("a correct device passes every variant") {
  for (const auto& [op, call] : {std::pair{"aten::sin", kMatrix},
                                 {"aten::add.Tensor", R"({"self": [3, 4], "other": [4]})"},
                                 {"aten::mm", R"({"self": [3, 4], "mat2": [4, 2]})"}}) {
    const Result result = run_operator_case(request_for(op, call));
    CHECK(result.message.empty());
    CHECK((result.outcome == Outcome::pass && result.op.route == Route::fallback));
    CHECK(result.op.calls > 15);
  }
}

TEST_CASE("a result says which check did not hold") {
  const auto check_that_fails = [](const FakeFault::Spoil& spoil) {
    const FakeFault fault("aten::sin", always, spoil);
    return run_operator_case(request_for("aten::sin", kMatrix)).op.check;
  };
  CHECK(check_that_fails([](const at::Tensor& result) { result.mul_(1.001); }) == Check::result);
  CHECK(check_that_fails([](const at::Tensor& /*result*/) { TORCH_CHECK(false, "no queue"); }) ==
        Check::exception);
}

TEST_CASE("an error within a vendor's tolerance is waived") {
  const FakeFault fault("aten::sin", always, [](const at::Tensor& result) { result.mul_(1.001); });
  VendorTolerance tolerance;
  tolerance.relative = 0.01;
  tolerance.reason = "a table";
  OperatorRequest request = request_for("aten::sin", kMatrix);
  request.tolerance = &tolerance;
  const Result result = run_operator_case(request);
  CHECK((result.outcome == Outcome::pass && result.waived));
  CHECK(result.message == "passed only under a looser bound: a table");
}

TEST_CASE("a script computes a property with the calls that the engine made") {
  const FakeFault fault("aten::topk", always);
  OperatorRequest request = request_for("aten::topk", R"({"self": [3, 4], "k": 2})");
  request.parameters.policy = {{"invariant", "gathered"}};
  const Result result = run_operator_case(request);
  CHECK(result.op.check == Check::property);
  CHECK_THAT(result.op.script,
             ContainsSubstring("= torch.ops.aten.gather.default(v2, 1, r[1], sparse_grad=False)\n"));
  CHECK_THAT(result.op.script, ContainsSubstring("    return r[0]\n"));
}

TEST_CASE("the programs to avoid are left out, and the rest still run") {
  OperatorRequest request = request_for("aten::sin", kMatrix);
  const int64_t all = run_operator_case(request).op.calls;
  request.search.avoid = {1};
  CHECK(run_operator_case(request).op.calls == all - 1);
}

}  // namespace
}  // namespace conform::testing
