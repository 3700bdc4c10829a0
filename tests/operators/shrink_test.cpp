#include "harness/operators/reproduce/shrink.h"

#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

at::Tensor argument(const Values& arguments, size_t index) { return arguments.at(index).toTensor(); }

constexpr const char* kRowSums = R"({"self": [6, 5], "dim": [1]})";

TEST_CASE("a fault past some length is shrunk to that length") {
  const int64_t longest_right = GENERATE(5, 16, 100, 1024, 4000);
  const FakeFault fault(
      "aten::sum",
      [&](const Values& arguments) {
        return argument(arguments, 0).dim() == 2 && argument(arguments, 0).size(1) > longest_right;
      },
      [](const at::Tensor& result) { result.fill_(-1e6); });
  const Result result = run_operator_case(request_for("aten::sum.dim_IntList", kRowSums));
  CHECK_THAT(result.evidence.step, ContainsSubstring(c10::str("self=float32 [1, ", longest_right + 1, "],")));
  CHECK(result.op.variant == "a dimension is longer");
}

TEST_CASE("a fault with strides is shrunk to the least matrix that has them") {
  const FakeFault fault("aten::mm",
                        [](const Values& arguments) { return !argument(arguments, 1).is_contiguous(); });
  const Result result = run_operator_case(request_for("aten::mm", R"({"self": [7, 9], "mat2": [9, 11]})"));
  CHECK(result.evidence.step == "aten::mm(self=float32 [1, 2], mat2=float32 [2, 2] strides [1, 2] offset 0)");
  CHECK(result.op.variant == "'mat2' is transposed");
  CHECK(result.op.trigger == "an input is transposed");
}

TEST_CASE("a fault in every call is shrunk to one whole number") {
  const FakeFault fault("aten::sin", [](const Values& /*arguments*/) { return true; });
  const Result result =
      run_operator_case(request_for("aten::sin", R"({"self": {"sizes": [4, 8, 3], "range": [6.6, 7.4]}})"));
  CHECK_THAT(result.op.script, ContainsSubstring("on.buffer([7.0], torch.float32, [1, 1, 1])"));
  CHECK(result.op.variant.empty());
}

TEST_CASE("a fault at one value is shrunk to that value, wherever it stands") {
  const FakeFault fault(
      "aten::sin", [](const Values& arguments) { return argument(arguments, 0).eq(77).any().item<bool>(); });
  const Result result = run_operator_case(
      request_for("aten::sin", R"({"self": {"values": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 77, 13]}})"));
  CHECK(result.evidence.step == "aten::sin(self=float32 [1] holding 77.0)");
  CHECK_THAT(result.message, !ContainsSubstring("from a length"));
}

TEST_CASE("a view that the sample came with is named") {
  const FakeFault fault("aten::sin",
                        [](const Values& arguments) { return argument(arguments, 0).storage_offset() > 0; });
  const Result result =
      run_operator_case(request_for("aten::sin", R"({"self": {"sizes": [9], "strides": [1], "offset": 4}})"));
  CHECK(result.op.variant == "'self' is a view");
  CHECK(result.evidence.step == "aten::sin(self=float32 [1] strides [1] offset 4 holding 0.0)");
}

TEST_CASE("transforms that the failure does not need are dropped") {
  const Sample sample = sample_for("aten::sin", R"({"self": [4, 4]})");
  const Transform needed = layout_transform(LayoutKind::stepped);
  const auto retry = [&](const Transforms& transforms) {
    return std::ranges::count(transforms, needed) > 0 ? Retry::fails_alike : Retry::passes;
  };
  const auto call_of = [&](const Transforms& transforms) { return after(sample, transforms).value().call; };
  const Transforms left =
      shrink({{Factor::values, "large"}, needed, {Factor::out, "empty"}}, {call_of, retry}).transforms;
  CHECK((left == Transforms{needed}));
}

TEST_CASE("shrinking that starts again after each failure, as after a crash, ends as small") {
  struct Crash {
    Transforms transforms;
  };
  const Sample sample = sample_for("aten::sum.dim_IntList", kRowSums);
  const auto call_of = [&](const Transforms& transforms) { return after(sample, transforms).value().call; };
  const auto retry = [&](const Transforms& transforms) {
    return call_of(transforms).tensor({0}).size(1) > 300 ? throw Crash{transforms} : Retry::passes;
  };
  Transforms held{{.factor = Factor::length, .numbers = {4099, 70'000}, .axis = {5, -1}}};
  int workers = 1;
  for (; workers < 100; ++workers) {
    try {
      shrink(held, {call_of, retry, true});
      break;
    } catch (const Crash& crash) {
      held = crash.transforms;
    }
  }
  CHECK(call_of(held).tensor({0}).sizes().vec() == Sizes{1, 301});
  CHECK(workers <= 15);
}

}  // namespace
}  // namespace conform::testing
