#include "harness/numerics/statistics.h"

#include <cmath>
#include <string_view>
#include <unordered_map>

namespace conform {
namespace {

/// Both inequalities bound the chance of a deviation d in n draws by 2 exp(-2 n d^2).
double allowed_deviation(int64_t count) {
  return std::sqrt(std::log(2 / kFalseAlarmRate) / (2 * static_cast<double>(count)));
}

}  // namespace

std::optional<std::string> test_distribution(const at::Tensor& sample, const Distribution& distribution,
                                             double rounding) {
  const at::Tensor sorted = std::get<0>(sample.to(at::kDouble).flatten().sort());
  const int64_t count = sorted.numel();
  const auto* values = sorted.const_data_ptr<double>();
  if (std::isnan(values[count - 1])) {
    return "the sample holds NaN";
  }
  const double allowed = allowed_deviation(count);
  // A subset of the order statistics can only show less than all of them would.
  const int64_t step = std::max<int64_t>(count / 1024, 1);
  for (int64_t rank = 0; rank < count; rank += step) {
    const double value = values[rank];
    const double slack = rounding * std::abs(value) + 1e-9;
    const double share = static_cast<double>(rank) / static_cast<double>(count);
    const double least = distribution(value - slack);
    const double most = distribution(value + slack);
    if (share < least - allowed || share > most + allowed) {
      return c10::str("a share of ", share, " of ", count, " values lies below ", value, ", where ",
                      share < least ? least : most, " +- ", allowed, " is expected");
    }
  }
  return std::nullopt;
}

std::optional<std::string> test_independence(const at::Tensor& first, const at::Tensor& second) {
  const double agreeing = first.lt(0.5).eq(second.lt(0.5)).to(at::kDouble).mean().item<double>();
  const double allowed = allowed_deviation(first.numel());
  if (std::abs(agreeing - 0.5) <= allowed) {
    return std::nullopt;
  }
  return c10::str("a share of ", agreeing, " of ", first.numel(),
                  " pairs lies on the same side of 0.5, where 0.5 +- ", allowed, " is expected");
}

std::optional<std::string> test_no_repeats(const at::Tensor& sample, int64_t length) {
  const at::Tensor flat = sample.contiguous();
  const auto* bytes = static_cast<const char*>(flat.const_data_ptr());
  std::unordered_map<std::string_view, int64_t> seen;
  for (int64_t start = 0; start + length <= flat.numel(); ++start) {
    const std::string_view run(bytes + start * flat.element_size(), length * flat.element_size());
    if (const auto [earlier, is_new] = seen.emplace(run, start); !is_new) {
      return c10::str("the values from position ", start, " repeat those from position ", earlier->second);
    }
  }
  return std::nullopt;
}

}  // namespace conform
