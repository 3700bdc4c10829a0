#include <random>
#include <set>

#include "harness/operators/reproduce/describe.h"
#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

constexpr const char* kAdd = "aten::add.Tensor";
constexpr const char* kTwoMatrices = R"({"self": [3, 4], "other": [3, 4]})";

at::Tensor input(const Invocation& invocation, size_t slot) {
  return invocation.call.tensor(invocation.call.slots().at(slot));
}

TEST_CASE("a layout keeps the values, and is never the plain one") {
  std::mt19937 random(1);
  const LayoutKind kind =
      GENERATE(LayoutKind::swapped, LayoutKind::transposed, LayoutKind::stepped, LayoutKind::column_slice,
               LayoutKind::unaligned, LayoutKind::channels_last);
  int applied = 0;
  for (int round = 0; round < 60; ++round) {
    Sizes sizes(random() % 6);
    std::ranges::generate(sizes, [&] { return 1 + (random() % 4); });
    const Sample sample = sample_for("aten::sin", nlohmann::json{{"self", sizes}}.dump(), round);
    if (const std::optional<Invocation> changed = after(sample, {layout_transform(kind)})) {
      ++applied;
      CHECK(input(*changed, 0).equal(sample.call.tensor({0})));
      CHECK_FALSE(is_plain(input(*changed, 0)));
    }
  }
  CHECK(applied > 5);
}

TEST_CASE("transforms combine, each on the slots that it names") {
  const Sample sample = sample_for(kAdd, kTwoMatrices);
  const Transforms transforms{{.factor = Factor::length, .numbers = {9, 1000}, .axis = {4, -1}},
                              {Factor::dtype, "float16", {1}},
                              layout_transform(LayoutKind::swapped, {0}),
                              {Factor::out, "stepped"}};
  const Invocation changed = after(sample, transforms).value();
  CHECK(name_of_operator(changed.call.op.operator_name()) == "aten::add.out");
  CHECK(input(changed, 0).strides().vec() == Sizes{1, 3});
  CHECK((input(changed, 1).is_contiguous() && input(changed, 1).scalar_type() == at::kHalf));
  CHECK((input(changed, 2).sizes().vec() == Sizes{3, 9} && input(changed, 2).stride(1) == 2));
  CHECK(describe_transforms(sample.call, transforms, true) ==
        "a dimension is longer and 'other' is float16 and 'self' is transposed and out= is a view that is "
        "strided with gaps");
  CHECK(describe_transforms(sample.call, {transforms[2]}, false) == "an input is transposed");
  CHECK(sample.call.tensor({0}).sizes().vec() == Sizes{3, 4});
}

TEST_CASE("a transform that would change nothing, or pass its limit, does not apply") {
  CHECK_FALSE(after(sample_for("aten::sin", R"({"self": [1, 5]})"), {layout_transform(LayoutKind::swapped)}));
  CHECK_FALSE(
      after(sample_for("aten::sin_", R"({"self": [3, 5]})"), {layout_transform(LayoutKind::broadcast)}));
  CHECK_FALSE(after(sample_for(kAdd, kTwoMatrices),
                    {Transform{.factor = Factor::length, .numbers = {99, 100}, .axis = {4}}}));
}

TEST_CASE("new sizes keep the range of the values") {
  const Sample sample = sample_for("aten::sin", R"({"self": {"sizes": [50], "range": [10, 11]}})");
  const at::Tensor values =
      input(after(sample, {Transform{.factor = Factor::sizes, .numbers = {7, 300}}}).value(), 0);
  CHECK(values.sizes().vec() == Sizes{7, 300});
  CHECK((values.min().item<double>() >= 10 && values.max().item<double>() <= 11));
}

TEST_CASE("two inputs meet every pair of the special values") {
  const Invocation changed =
      after(sample_for(kAdd, kTwoMatrices), {Transform{Factor::values, "non_finite_pairs"}}).value();
  std::set<std::string> pairs;
  for (int64_t index = 0; index < input(changed, 0).numel(); ++index) {
    pairs.insert(
        c10::str(input(changed, 0)[index].item<float>(), " ", input(changed, 1)[index].item<float>()));
  }
  CHECK(pairs.size() == 49);
  CHECK(pairs.contains("inf -inf"));
}

}  // namespace
}  // namespace conform::testing
