#include "harness/numerics/device_arithmetic.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>

#include <array>

#include "harness/base/text.h"
#include "harness/numerics/tolerances.h"
#include "harness/numerics/transfer.h"

namespace conform {
namespace {

using at::Tensor;

// Matrix units often serve only the larger calls.
constexpr std::array<int64_t, 2> kWidths{16, 128};
// With more bits than this, a product meets the tolerance of float32.
constexpr int kMostBitsTold = 16;

/// A product of two square matrices on the host, carried out by one operator on the device.
struct Multiplication {
  std::string name;
  std::function<Tensor(const Tensor& left, const Tensor& right, c10::Device device)> run;
};

Tensor convolve(const Tensor& left, const Tensor& right, c10::Device device, int64_t padding) {
  const int64_t width = left.size(0);
  const Tensor weight =
      at::constant_pad_nd(left.view({width, width, 1, 1}), {padding, padding, padding, padding});
  const Tensor result = at::conv2d(upload(right.view({1, width, 4, width / 4}), device),
                                   upload(weight, device), {}, 1, padding);
  return download(result).view({width, width});
}

std::vector<Multiplication> multiplications(Product product) {
  using Run = decltype(Multiplication::run);
  if (product == Product::convolution) {
    const auto with_padding = [](int64_t padding) -> Run {
      return [=](const Tensor& left, const Tensor& right, c10::Device device) {
        return convolve(left, right, device, padding);
      };
    };
    return {{"a 1 x 1 convolution", with_padding(0)}, {"a 3 x 3 convolution", with_padding(1)}};
  }
  const Run mm = [](const Tensor& left, const Tensor& right, c10::Device device) {
    return download(upload(left, device).mm(upload(right, device)));
  };
  const Run bmm = [](const Tensor& left, const Tensor& right, c10::Device device) {
    return download(upload(left.unsqueeze(0), device).bmm(upload(right.unsqueeze(0), device)))[0];
  };
  const Run linear = [](const Tensor& left, const Tensor& right, c10::Device device) {
    return download(at::linear(upload(left, device), upload(right.t(), device),
                               upload(at::empty({left.size(0)}).zero_(), device)));
  };
  return {{"mm", mm}, {"bmm", bmm}, {"linear", linear}};
}

/// A product with the identity shows what is left of the other operand. Zero when the result is nonsense.
int bits_kept(const Multiplication& operation, c10::Device device, int64_t width) {
  const Tensor identity = at::empty({width, width}).zero_().fill_diagonal_(1);
  at::Generator generator = at::detail::createCPUGenerator(1);
  // Row k has 1 + 2^-(k+1), which rounding and truncation alike keep up to the last bit. The random part
  // tells a format that splits its numbers, and so keeps these whole.
  const Tensor values = at::empty({width, width}).uniform_(1, 2, generator);
  for (int64_t row = 0; row < kMostBitsTold; ++row) {
    values[row].narrow(0, 0, width / 2).fill_(1 + std::ldexp(1.0, static_cast<int>(-row - 1)));
  }
  const Tensor error = operation.run(values, identity, device)
                           .sub(values)
                           .abs()
                           .maximum(operation.run(identity, values, device).sub(values).abs());
  const double largest = error.max().item<double>();
  int bits = 0;
  while (bits < kMostBitsTold && largest < std::ldexp(1.0, -bits - 1) &&
         error[bits][0].item<double>() < std::ldexp(1.0, -bits - 2)) {
    ++bits;
  }
  return bits == kMostBitsTold ? kFullPrecision : bits;
}

int bits_kept(const Multiplication& operation, c10::Device device) {
  return std::min(bits_kept(operation, device, kWidths.front()),
                  bits_kept(operation, device, kWidths.back()));
}

}  // namespace

int DeviceArithmetic::declared_bits(const std::set<Product>& products) const {
  int bits = kFullPrecision;
  for (const Product product : products) {
    bits = std::min(bits, declared_.bits(product));
  }
  return bits;
}

int DeviceArithmetic::measured_bits(const std::set<Product>& products) {
  int bits = kFullPrecision;
  for (const Product product : products) {
    bits = std::min(bits, measure(product).bits);
  }
  return bits;
}

const DeviceArithmetic::Measurement& DeviceArithmetic::measure(Product product) {
  const auto [entry, is_new] = measurements_.try_emplace(product);
  Measurement& measurement = entry->second;
  if (!is_new) {
    return measurement;
  }
  const c10::AutoGradMode no_grad(false);
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  bool is_known = false;
  for (const Multiplication& operation : multiplications(product)) {
    int bits = 0;
    const std::optional<Raised> raised = runtime_.attempt([&] { bits = bits_kept(operation, device_); });
    if (bits < kLeastPrecision) {
      measurement.failure =
          operation.name + (raised ? " raises " + one_line(raised->text()) : " is wrong at any precision");
      continue;
    }
    is_known = true;
    if (bits < measurement.bits) {
      measurement.bits = bits;
      measurement.seen_in = operation.name;
    }
  }
  measurement.failure = is_known ? "" : measurement.failure;
  return measurement;
}

std::optional<bool> DeviceArithmetic::flushes_subnormals() {
  if (flushes_) {
    return *flushes_;
  }
  std::optional<bool>& flushes = flushes_.emplace();
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16, at::kHalf}) {
    const double smallest = precision_of(dtype).format.smallest_normal();
    // A subnormal result, then subnormal operands.
    for (const auto& [left, right] : {std::pair{smallest, 0.25}, {smallest / 4, 8.0}}) {
      runtime_.attempt([&, left = left, right = right] {
        const auto filled = [&](double value) {
          return upload(at::empty({kWidths.back()}, dtype).fill_(value), device_);
        };
        const Tensor found = download(filled(left).mul(filled(right))).to(at::kDouble);
        if (found.eq(0).all().item<bool>() || found.eq(left * right).all().item<bool>()) {
          flushes = flushes.value_or(false) || found[0].item<double>() == 0;
        }
      });
    }
  }
  return flushes;
}

bool has_subnormals(const Tensor& host) {
  if (!host.is_floating_point() || host.element_size() < 2) {
    return false;
  }
  const Tensor size = host.to(at::kDouble).abs();
  return size.lt(precision_of(host.scalar_type()).format.smallest_normal())
      .logical_and(size.gt(0))
      .any()
      .item<bool>();
}

}  // namespace conform
