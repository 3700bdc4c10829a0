#pragma once

#include <optional>
#include <string>

#include "harness/numerics/statistics.h"
#include "harness/probe/probe.h"

namespace conform {

using OptionalGenerator = std::optional<at::Generator>;

/// A random operator with fixed parameters, none of them the default, and the law of its values.
struct RandomOperator {
  /// Draws about as many values as `target` has. In-place operators write to it.
  std::function<at::Tensor(Probe&, const at::Tensor& target, const OptionalGenerator&)> draw;
  Distribution distribution;
};

/// Throws HarnessError for an unknown name.
const RandomOperator& random_operator(const std::string& name);

/// Draws on the case's device with its `op` and `dtype`, by default `rand` in float32. Nothing is read
/// back, so the work may still be queued when the generator next changes.
at::Tensor draw(Probe& probe, const OptionalGenerator& generator = std::nullopt, int64_t count = 257);

at::Generator default_generator(c10::Device device);
at::Generator new_generator(c10::Device device, uint64_t seed);

/// Fails when two draws are the same, which chance rules out.
void expect_different(Probe& probe, const at::Tensor& first, const at::Tensor& second,
                      const std::string& what);

}  // namespace conform
