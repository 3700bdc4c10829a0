#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <string>

/// Tests of random numbers on the host. Each returns nothing, or what is wrong in words. They rest on
/// inequalities that hold for every sample size, so a correct generator fails one with a probability of
/// at most kFalseAlarmRate.
namespace conform {

inline constexpr double kFalseAlarmRate = 1e-12;

/// P(X <= x).
using Distribution = std::function<double(double)>;

/// Compares the sample's distribution function with the true one (Dvoretzky-Kiefer-Wolfowitz).
/// `rounding` is the relative error that the sample's dtype may have given each value.
std::optional<std::string> test_distribution(const at::Tensor& sample, const Distribution& distribution,
                                             double rounding);

/// Whether two samples that are uniform on [0, 1) fall on the same side of a half as often as chance has
/// it (Hoeffding). No element may be in both.
std::optional<std::string> test_independence(const at::Tensor& first, const at::Tensor& second);

/// Whether a run of `length` consecutive values comes twice in a flat float32 sample that is uniform on
/// [0, 1). With 16 or more random bits in each and up to 2^20 values, chance gives no run of 6 twice.
std::optional<std::string> test_no_repeats(const at::Tensor& sample, int64_t length = 6);

}  // namespace conform
