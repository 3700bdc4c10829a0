#include <ATen/CPUGeneratorImpl.h>

#include <random>

#include "harness/base/errors.h"
#include "harness/numerics/compare.h"
#include "harness/operators/program/call_format.h"
#include "harness/operators/reproduce/script.h"
#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

bool is_same(const Call& left, const Call& right) {
  return left.op == right.op && describe_call(left) == describe_call(right) &&
         std::ranges::all_of(left.slots(), [&](const Slot& slot) {
           return !compare_bits(left.tensor(slot), right.tensor(slot));
         });
}

Transforms random_transforms(std::mt19937_64& random) {
  const Transforms all{{.factor = Factor::sizes, .numbers = {5, 6}, .seed = random()},
                       {.factor = Factor::length, .numbers = {17, 1000}, .axis = {6, -1}, .seed = random()},
                       {.factor = Factor::values, .level = "ties", .seed = random()},
                       {Factor::values, "nan"},
                       {Factor::dtype, "int64", {1}},
                       {.factor = Factor::crop, .numbers = {2}, .axis = {5}},
                       layout_transform(LayoutKind::stepped, {0}),
                       {Factor::lazy_bit, "negated", {0}},
                       {Factor::out, "wrong_size"}};
  Transforms chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen),
                       [&](const Transform& /*each*/) { return random() % 2 == 0; });
  return chosen;
}

TEST_CASE("a program that is encoded and decoded makes the same tensors") {
  std::mt19937_64 random(2);
  for (int round = 0; round < 100; ++round) {
    Sample sample =
        sample_for("aten::add.Tensor", R"({"self": [5, 6], "other": [5, 6], "alpha": 2})", random());
    sample.program.transforms = random_transforms(random);
    const Program read = decode_program(encode_program(sample.program));
    REQUIRE(read == sample.program);

    const Sample again = sample_of(sample.call.op, Policy(sample.call.op, nlohmann::json::object()), read);
    CHECK(is_same(after(sample, sample.program.transforms).value().call,
                  after(again, read.transforms).value().call));
  }
}

TEST_CASE("a large tensor is described by its seed") {
  Sample sample = sample_for("aten::sin", R"({"self": [1000, 100]})");
  sample.program.transforms = {{.factor = Factor::sizes, .numbers = {1 << 20}, .seed = UINT64_MAX}};
  CHECK(encode_program(sample.program).size() < 200);
}

TEST_CASE("a program that is cut short is refused") {
  const std::string bytes = encode_program(sample_for("aten::sin", R"({"self": [2]})").program);
  for (size_t length = 0; length < bytes.size(); ++length) {
    CHECK_THROWS_AS(decode_program(bytes.substr(0, length)), InputError);
  }
}

TEST_CASE("a recorded call keeps its values, layouts, lazy bits and shared storage") {
  const Sample sample = sample_for("aten::add.Tensor", R"({
      "self": {"sizes": [2, 3], "strides": [1, 4], "offset": 2, "storage": 0, "neg": true},
      "other": {"sizes": [3], "strides": [2], "storage": 0}, "alpha": "-inf"})");
  const auto keeps_all = [](const at::Tensor& /*tensor*/, nlohmann::json& /*record*/) { return true; };
  const nlohmann::json record = encode_call(sample.call.op.schema(),
                                            c10::ArrayRef<const c10::IValue>(sample.call.arguments.data(),
                                                                             sample.call.arguments.size()),
                                            keeps_all)
                                    .value();
  at::Generator other_numbers = at::detail::createCPUGenerator(99);
  const Call read =
      decode_call(sample.call.op, nlohmann::json::from_msgpack(nlohmann::json::to_msgpack(record)),
                  at::kFloat, other_numbers);
  CHECK(is_same(read, sample.call));
  CHECK(share_storage(read.tensor({0}), read.tensor({1})));
}

}  // namespace
}  // namespace conform::testing
