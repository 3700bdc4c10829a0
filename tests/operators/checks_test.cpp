#include <torch/library.h>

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

TEST_CASE("a fallback that works in the device's own memory is still the fallback") {
  const Result result = run_operator_case(request_for("aten::cosh", kMatrix));
  CHECK((result.outcome == Outcome::pass && result.op.route == Route::fallback));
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
  CHECK(result.message == "passed only under a looser tolerance: a table");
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

std::vector<std::string> finding_keys(const Result& result) {
  std::vector<std::string> keys(result.findings.size());
  std::ranges::transform(result.findings, keys.begin(), &CaseFinding::key);
  return keys;
}

TEST_CASE("a case goes on after a wrong call, and each finding has the factors that it needs") {
  const int64_t all = run_operator_case(request_for("aten::sin", kMatrix)).op.calls;
  const FakeFault fault("aten::sin", [](const Values& arguments) {
    const at::Tensor input = arguments[0].toTensor();
    return input.numel() > 1000 || (input.dim() == 2 && input.stride(0) == 1);
  });
  const Result result = run_operator_case(request_for("aten::sin", kMatrix));
  CHECK(finding_keys(result) == std::vector<std::string>{"result:transposed", "result:longer"});
  CHECK(result.op.calls == all);
  CHECK_THAT(result.findings.back().script, ContainsSubstring("def call(on):"));
}

TEST_CASE("a kernel that is always wrong is one finding") {
  const FakeFault fault("aten::sin", always);
  CHECK(finding_keys(run_operator_case(request_for("aten::sin", kMatrix))) ==
        std::vector<std::string>{"result"});
}

TEST_CASE("a refused kind of call is counted, with the calls that add to it") {
  const FakeFault fault(
      "aten::sin", [](const Values& arguments) { return arguments[0].toTensor().numel() > 1000; },
      [](const at::Tensor& /*result*/) { TORCH_CHECK(false, "\"sin\" not implemented for 'long'"); });
  const Result result = run_operator_case(request_for("aten::sin", kMatrix));
  CHECK((result.outcome == Outcome::pass && result.op.refused == Counts{{"longer", 3}}));
  CHECK_THAT(result.message, ContainsSubstring("3 calls refused (longer)"));
}

TEST_CASE("an error that the device does not survive is no refusal, and ends the worker's part") {
  const FakeFault fault("aten::sin", always, [](const at::Tensor& /*result*/) {
    TORCH_CHECK(false, "\"sin\" not implemented for 'x'");
  });
  OperatorRequest request = request_for("aten::sin", kMatrix);
  request.target.is_healthy = [] { return false; };
  const Result result = run_operator_case(request);
  CHECK((result.outcome == Outcome::fail && result.op.poisoned_in == 0));
}

TEST_CASE("the kind of call that cost a worker is set aside, and the rest is checked") {
  OperatorRequest request = request_for("aten::sin", kMatrix);
  request.search.lost = {{1, "crash"}};
  const Result result = run_operator_case(request);
  CHECK(finding_keys(result) == std::vector<std::string>{"crash:transposed"});
  CHECK((result.op.checked.contains("gapped") && !result.op.checked.contains("longer+transposed")));
}

TEST_CASE("a call in which the CPU reads outside its input is left out") {
  torch::Library library(torch::Library::DEF, "careless", std::nullopt, __FILE__, __LINE__);
  library.def("shift(Tensor self) -> Tensor");
  library.impl("shift", c10::DispatchKey::CPU, [](const at::Tensor& self) {
    // An allocation is a multiple of 64 bytes, so this much is still inside it.
    return self.numel() == 17 ? self.add(1 + self.const_data_ptr<float>()[17]) : self.clone();
  });
  library.impl("shift", c10::DispatchKey::PrivateUse1,
               [](const at::Tensor& self) { return self.cpu().to(self.device()); });
  const Result result = run_operator_case(request_for("careless::shift", kMatrix));
  CHECK((result.outcome == Outcome::pass && result.op.checked.contains("longer")));
}

TEST_CASE("so is one in which it does that for an argument that it writes to") {
  torch::Library library(torch::Library::DEF, "careless", std::nullopt, __FILE__, __LINE__);
  library.def("step(Tensor(a!) self) -> ()");
  library.impl("step", c10::DispatchKey::CPU, [](const at::Tensor& self) {
    self.add_(self.numel() == 17 ? 1 + self.const_data_ptr<float>()[17] : 0);
  });
  library.impl("step", c10::DispatchKey::PrivateUse1, [](const at::Tensor& self) { self.add_(0); });
  const Result result = run_operator_case(request_for("careless::step", kMatrix));
  CHECK((result.outcome == Outcome::pass && result.op.checked.contains("longer")));
}

TEST_CASE("a limit of the CPU's kernel is no failure of a fallback, but is one of a kernel") {
  torch::Library library(torch::Library::DEF, "limited", std::nullopt, __FILE__, __LINE__);
  library.def("negate(Tensor self) -> Tensor");
  const auto fail = [](const at::Tensor& /*self*/) -> at::Tensor {
    throw std::runtime_error("one row at most");
  };
  library.impl("negate", c10::DispatchKey::CPU, fail);
  OperatorRequest request = request_for("limited::negate", kMatrix);
  request.parameters.twin = "aten::neg";
  const Result result = run_operator_case(request);
  CHECK(result.outcome == Outcome::unsupported);

  library.def("negate_own(Tensor self) -> Tensor");
  library.impl("negate_own", c10::DispatchKey::CPU, fail);
  library.impl("negate_own", c10::DispatchKey::PrivateUse1, fail);
  request.parameters.name = "limited::negate_own";
  CHECK(run_operator_case(request).outcome == Outcome::fail);
}

TEST_CASE("the programs to avoid are left out, and the rest still run") {
  OperatorRequest request = request_for("aten::sin", kMatrix);
  const int64_t all = run_operator_case(request).op.calls;
  request.search.avoid = {1};
  CHECK(run_operator_case(request).op.calls == all - 1);
}

}  // namespace
}  // namespace conform::testing
