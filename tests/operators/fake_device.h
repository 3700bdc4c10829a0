#pragma once

#include <ATen/core/Tensor.h>

#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/transforms.h"
#include "harness/operators/run.h"

// c10's logging has a macro of this name too.
#undef CHECK
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace conform::testing {

using Catch::Matchers::ContainsSubstring;
using Sizes = std::vector<int64_t>;

/// While it lives, the fake device gets one operator wrong.
struct FakeFault {
  using Applies = std::function<bool(const Values& arguments)>;
  using Spoil = std::function<void(const at::Tensor& result)>;

  /// `spoil` gets the memory of the first result as a host tensor. By default it adds one to every element.
  FakeFault(std::string op, Applies applies, Spoil spoil = [](const at::Tensor& result) { result.add_(1); });
  FakeFault(const FakeFault&) = delete;
  FakeFault& operator=(const FakeFault&) = delete;
  ~FakeFault();

  std::string op;
  Applies applies;
  Spoil spoil;
};

/// A case of one written call in float32, on a device in host memory that runs the CPU's kernels.
OperatorRequest request_for(const std::string& op, const std::string& call, Depth depth = Depth::quick);

/// `call` is JSON, as in a case file.
Sample sample_for(const std::string& op, const std::string& call, uint64_t seed = 0);

/// Transforms with the default policy, and results from the CPU.
std::optional<Invocation> after(const Sample& sample, const Transforms& transforms);

}  // namespace conform::testing
