#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "harness/numerics/compare.h"
#include "harness/operators/check/distance.h"
#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

const Rule kElementwise{.compare = Compare::elementwise};

at::Tensor floats(const std::vector<float>& values) { return at::tensor(values); }

bool agrees(const at::Tensor& found, const Expectation& expected, const Rule& rule) {
  return !measure(found, expected, rule);
}

TEST_CASE("each format gives the limits of its type") {
  CHECK(precision_of(at::kDouble).format.largest() == std::numeric_limits<double>::max());
  CHECK(precision_of(at::kComplexFloat).format.largest() == std::numeric_limits<float>::max());
  CHECK(precision_of(at::kHalf).format.largest() == 65504);
  CHECK(epsilon_of(at::kFloat) == std::numeric_limits<float>::epsilon());
  CHECK(epsilon_of(at::kBFloat16) == 1.0 / 128);
}

TEST_CASE("probes and operator cases draw the line at the same error") {
  const at::ScalarType dtype = GENERATE(at::kDouble, at::kFloat, at::kHalf, at::kBFloat16);
  const bool accumulated = GENERATE(false, true);
  const double allowed = accumulated ? precision_of(dtype).accumulated : precision_of(dtype).elementwise;
  const at::Tensor cpu = at::full({4}, 64, dtype);
  for (const double times : {0.5, 3.0}) {
    const at::Tensor found = at::full({4}, 64 * (1 + (times * allowed)), dtype);
    const Rule rule{.compare = accumulated ? Compare::accumulated : Compare::elementwise, .precision = dtype};
    CHECK(agrees(found, {cpu}, rule) == (times < 1));
    CHECK(!compare_close(found, cpu, accumulated ? Tolerance::accumulated : Tolerance::elementwise) ==
          (times < 1));
  }
}

TEST_CASE("a vendor's allowance reaches both") {
  const at::Tensor cpu = floats({100});
  const at::Tensor found = floats({101});
  for (const auto& [vendor, suffices] :
       {std::pair{Allowance{0.02, 0}, true}, {Allowance{0, 2}, true}, {Allowance{0.005, 0.1}, false}}) {
    CHECK(agrees(found, {cpu}, {.compare = Compare::elementwise, .vendor = vendor}) == suffices);
    CHECK(!compare_close(found, cpu, Tolerance::elementwise, vendor) == suffices);
  }
}

TEST_CASE("a device may be as far from the truth as the CPU is") {
  const Expectation expected{.cpu = floats({1.001F}), .wide = at::tensor({1.0})};
  CHECK(agrees(floats({0.999F}), expected, kElementwise));
  CHECK_FALSE(agrees(floats({0.99F}), expected, kElementwise));
}

TEST_CASE("NaN, infinities and the sign of zero") {
  CHECK(agrees(floats({NAN, INFINITY, 1.0000001F}), {floats({-NAN, INFINITY, 1})}, kElementwise));
  CHECK_FALSE(agrees(floats({NAN}), {floats({1})}, kElementwise));
  CHECK_FALSE(agrees(floats({0}), {floats({NAN})}, kElementwise));
  CHECK_FALSE(agrees(floats({-INFINITY}), {floats({INFINITY})}, kElementwise));
  CHECK(agrees(floats({-0.0F}), {floats({0})}, {.compare = Compare::exact}));
  CHECK_FALSE(agrees(floats({-0.0F}), {floats({0})}, {.compare = Compare::bits}));
}

TEST_CASE("a sum in any order agrees, and one that lacks a term does not") {
  at::Generator generator = at::detail::createCPUGenerator(3);
  for (const int64_t terms : {3, 50, 1000, 4099}) {
    const at::Tensor values = at::empty({8, terms}).uniform_(1, 2, generator);
    const Expectation expected{.cpu = values.sum(1), .wide = values.to(at::kDouble).sum(1)};
    at::Tensor backwards = at::zeros({8});
    for (int64_t term = terms - 1; term > 0; --term) {
      backwards += values.select(1, term);
    }
    CHECK_FALSE(agrees(backwards, expected, {.terms = terms}));
    CHECK(agrees(backwards + values.select(1, 0), expected, {.terms = terms}));
  }
}

}  // namespace
}  // namespace conform::testing
