#include "harness/operators/check/distance.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_unique.h>

#include <cmath>
#include <complex>

namespace conform {
namespace {

constexpr int64_t kLeastTruncated = 32;

bool is_finite(double value) { return std::isfinite(value); }
bool is_finite(std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

/// Whether `found`, which is not finite, is what `expected` is or may round to.
bool is_same_extreme(double found, double expected, double overflow) {
  return std::isnan(found) ? std::isnan(expected) : found * expected > 0 && std::abs(expected) >= overflow;
}

// Libraries differ on which part of a complex result is infinite, and which is NaN.
bool is_same_extreme(std::complex<double> /*found*/, std::complex<double> expected, double overflow) {
  return !is_finite(expected) || std::abs(expected) >= overflow;
}

template <typename Number>
class Elements {
 public:
  explicit Elements(const at::Tensor& tensor)
      : tensor_(tensor.to(std::is_same_v<Number, double> ? at::kDouble : at::kComplexDouble)),
        data_(static_cast<const Number*>(tensor_.const_data_ptr())) {}

  Number operator[](int64_t index) const { return data_[index]; }

 private:
  at::Tensor tensor_;
  const Number* data_;
};

template <typename Number>
double gap(Number left, Number right) {
  return is_finite(left) && is_finite(right) ? std::abs(left - right) : 0;
}

template <typename Number>
void measure_close(const at::Tensor& found, const Expectation& expected, const Rule& rule,
                   Distance& distance) {
  const Elements<Number> device(found);
  const Elements<Number> cpu(expected.cpu);
  const Elements<Number> wide = expected.wide.defined() ? Elements<Number>(expected.wide) : cpu;
  const std::vector<Elements<Number>> jittered(expected.jittered.begin(), expected.jittered.end());
  const auto spread_at = [&](int64_t index) {
    double spread = 0;
    for (const Elements<Number>& other : jittered) {
      spread = std::max(spread, gap(other[index], wide[index]));
    }
    return spread;
  };

  const Precision precision = precision_of(rule.precision, rule.product_bits);
  const Precision accumulator =
      precision.format.epsilon() > 0x1p-23 && !rule.adds_in_place ? precision_of(at::kFloat) : precision;
  const bool accumulated = rule.compare == Compare::accumulated;
  double floor = (accumulated && !rule.is_gradient ? accumulator : precision).elementwise / 4;
  // Enough for a device that flushes subnormal numbers.
  floor = rule.near_zero ? 4 / precision.format.largest() : floor;
  double scale = rule.largest_input / 1000;
  const double roundings =
      2 + (4 * std::sqrt(rule.terms) * accumulator.format.epsilon() / precision.format.epsilon());
  // The roundings of terms that repeat add up instead of cancelling.
  const double drift =
      static_cast<double>(rule.terms) * accumulator.format.epsilon() * (rule.iterates ? 4 : 1.0 / 16);
  if (rule.relative) {
    floor += precision.format.smallest_normal();
  } else if (accumulated) {
    double cpu_error = 0;
    double spread = 0;
    for (int64_t index = 0; index < found.numel(); ++index) {
      scale = std::max(scale, gap(wide[index], Number()));
      cpu_error = std::max(cpu_error, gap(cpu[index], wide[index]));
      spread = std::max(spread, spread_at(index));
    }
    floor += ((precision.accumulated + drift) * scale) + (2 * cpu_error) + (roundings * spread);
  }

  const double largest = precision_of(found.scalar_type()).format.largest();
  auto* const wrong = distance.wrong.data_ptr<bool>();
  auto* const allowance = distance.allowed.data_ptr<double>();
  for (int64_t index = 0; index < found.numel(); ++index) {
    const Number value = device[index];
    const double size = gap(is_finite(wide[index]) ? wide[index] : cpu[index], Number());
    const double cpu_error = gap(cpu[index], wide[index]);
    double allowed =
        floor + rule.vendor.absolute + (rule.vendor.relative * (accumulated ? std::max(size, scale) : size));
    allowed += accumulated ? 0 : (precision.elementwise * size) + (2 * cpu_error) + (4 * spread_at(index));
    allowed += rule.relative ? ((precision.accumulated + drift) * size) + (2 * cpu_error) +
                                   ((2 + roundings) * spread_at(index))
                             : 0;
    // Its own terms overflow when the results come near the largest number.
    allowed = std::isnan(allowed) ? std::numeric_limits<double>::infinity() : allowed;
    allowance[index] = std::max(allowed - cpu_error, 0.0);
    const auto agrees = [&](Number other) {
      return is_finite(value) ? is_finite(other) && std::abs(value - other) <= allowed
                              : is_same_extreme(value, other, std::max(largest - allowed, largest / 2));
    };
    // Whether a long product overflows on the way depends on its order, and a scan does not recover.
    const bool may_overflow = rule.may_overflow || scale > accumulator.format.largest();
    const bool overflowed =
        accumulated && ((rule.inputs_are_finite && (!is_finite(cpu[index]) || !is_finite(wide[index]))) ||
                        (may_overflow && !is_finite(value)));
    wrong[index] = !overflowed && !agrees(wide[index]) && !agrees(cpu[index]);
    distance.tolerance_used =
        std::max(distance.tolerance_used,
                 overflowed ? 0 : std::min(gap(value, wide[index]), gap(value, cpu[index])) / allowed);
  }
}

at::Tensor unequal(const at::Tensor& found, const at::Tensor& expected, bool by_bits) {
  if (found.scalar_type() == at::kBool) {
    // Any byte but 0 and 1 is wrong: the CPU's kernels rely on that.
    return found.view(at::kByte).ne(expected.to(at::kBool).view(at::kByte));
  }
  if (found.is_floating_point() && found.element_size() == 1) {
    return unequal(found.to(at::kFloat), expected.to(at::kFloat), by_bits);
  }
  at::Tensor differs = found.ne(expected);
  if (is_inexact(found.scalar_type())) {
    differs =
        by_bits && !found.is_complex() ? differs.logical_or(found.signbit().ne(expected.signbit())) : differs;
    differs.logical_and_(found.isnan().logical_and(expected.isnan()).logical_not());
  }
  return differs;
}

}  // namespace

std::optional<Distance> measure(const at::Tensor& found, const Expectation& expected, const Rule& rule,
                                double* tolerance_used) {
  if (rule.compare == Compare::shape ||
      (found.dtype() == expected.cpu.dtype() && same_bits(found, expected.cpu))) {
    return std::nullopt;
  }
  Distance distance;
  const bool exact = rule.compare == Compare::bits || rule.compare == Compare::exact;
  if (exact || !is_inexact(found.scalar_type())) {
    distance.wrong = unequal(found, expected.cpu, rule.compare == Compare::bits);
    // A comparison or a count may come out either way where rounding decides it.
    if (!exact && expected.wide.defined()) {
      distance.wrong.logical_and_(unequal(found, expected.wide, false));
    }
  } else {
    distance = {at::detail::empty_cpu(found.sizes(), at::kBool),
                at::detail::empty_cpu(found.sizes(), at::kDouble)};
    (found.is_complex() ? measure_close<std::complex<double>> : measure_close<double>)(found, expected, rule,
                                                                                       distance);
  }
  distance.wrong = distance.wrong.contiguous();
  const auto* const wrong = distance.wrong.const_data_ptr<bool>();
  if (std::any_of(wrong, wrong + found.numel(), std::identity())) {
    return distance;
  }
  if (tolerance_used != nullptr) {
    *tolerance_used = std::max(*tolerance_used, distance.tolerance_used);
  }
  return std::nullopt;
}

bool leans_toward_zero(const at::Tensor& found, const at::Tensor& cpu) {
  if (!at::isReducedFloatingType(found.scalar_type()) || found.element_size() != 2 ||
      found.dtype() != cpu.dtype() || found.numel() < 4 * kLeastTruncated) {
    return false;
  }
  const auto smaller = found.abs().lt(cpu.abs()).sum().item<int64_t>();
  return 4 * smaller > found.numel() && 50 * found.abs().gt(cpu.abs()).sum().item<int64_t>() < found.numel();
}

bool is_truncated(const at::Tensor& found, const at::Tensor& wide) {
  const at::Tensor nearest = wide.to(found.scalar_type());
  const at::Tensor rounds_up = nearest.abs().gt(wide.abs());
  // Neighbours of one sign differ by one in their bits.
  const at::Tensor cut = nearest.view(at::kShort).sub(rounds_up.to(at::kShort)).view(found.scalar_type());
  // A rounded constant biases results too, but by an amount that varies with their leading bits.
  // Each distinct size counts once, or many copies of one value would outweigh the others.
  const auto distinct = [&](const at::Tensor& chosen) {
    return std::get<0>(at::_unique(wide.abs().masked_select(chosen))).numel();
  };
  return 100 * distinct(found.ne(cut)) < 3 * std::get<0>(at::_unique(wide.abs())).numel() &&
         distinct(rounds_up) >= kLeastTruncated;
}

}  // namespace conform
