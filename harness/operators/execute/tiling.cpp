#include "harness/operators/execute/tiling.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <cstring>

#include "harness/numerics/transfer.h"

namespace conform {
namespace {

using at::Tensor;

constexpr int64_t kMostOnHost = int64_t{1} << 25;
constexpr int64_t kWindowElements = int64_t{1} << 18;
constexpr int64_t kSampledWindows = 16;

int64_t rows_before(const Tensor& tensor, int64_t dimension) {
  return c10::multiply_integers(tensor.sizes().slice(0, dimension));
}

/// By contiguous copies alone, which any backend can make at full speed.
void write_periods(const Tensor& target, const Tensor& host, int64_t rows, bool pads) {
  const Tensor sources = host.reshape({rows, -1});
  const int64_t width = sources.size(1);
  const int64_t row_length = target.numel() / rows;
  const int64_t periods = (target.is_cpu() ? kWindowElements : kMostOnHost) / width + 1;
  for (int64_t row = 0; row < rows; ++row) {
    const Tensor block = tiled(pads ? at::zeros({width}, host.dtype()) : sources[row],
                               {std::min(periods * width, row_length)});
    const Tensor written = target.view(-1).narrow(0, row * row_length, row_length);
    for (int64_t start = 0; start < row_length; start += block.numel()) {
      const int64_t count = std::min(block.numel(), row_length - start);
      written.narrow(0, start, count).copy_(block.narrow(0, 0, count));
    }
    if (pads) {
      written.narrow(0, row_length - width, width).copy_(sources[row]);
    }
  }
}

/// Of a contiguous tensor as [rows, periods, elements].
bool repeats_exactly(const Tensor& periods) {
  const auto* const bytes = static_cast<const char*>(periods.const_data_ptr());
  const size_t width = periods.size(2) * periods.itemsize();
  const size_t row = periods.size(1) * width;
  for (size_t start = 0; start < periods.nbytes(); start += row) {
    if (std::memcmp(bytes + start, bytes + start + width, row - width) != 0) {
      return false;
    }
  }
  return true;
}

/// One for each period of the window, or one for all.
Tensor distances(const Tensor& window, const Tensor& expected, int64_t dimension) {
  const int64_t rows = rows_before(window, dimension);
  const at::ScalarType wide = window.is_complex() ? at::kComplexDouble : at::kDouble;
  const Tensor right = expected.reshape({rows, 1, -1}).to(wide);
  Tensor found = window.view({rows, -1, right.size(2)});
  found = (repeats_exactly(found) ? found.narrow(1, 0, 1) : found).to(wide);
  constexpr double far = 1e300;
  return found.sub(right)
      .abs()
      .nan_to_num_(far, far)
      .masked_fill_(found.eq(right).logical_or_(found.isnan().logical_and_(right.isnan())), 0)
      .amax({0, 2});
}

/// The start and the length of each window. The last is one period, wherever that starts.
std::vector<std::pair<int64_t, int64_t>> windows_of(const Tiling& tiling, int64_t elements) {
  const int64_t periods = tiling.pads ? 0 : tiling.length / tiling.period;
  const int64_t each = std::max<int64_t>(kWindowElements / (elements / tiling.length * tiling.period), 1);
  const int64_t step = elements > kMostOnHost ? std::max(each, periods / kSampledWindows) : each;
  std::vector<std::pair<int64_t, int64_t>> windows;
  for (int64_t first = 0; first < periods; first += step) {
    windows.emplace_back(first * tiling.period, std::min(each, periods - first) * tiling.period);
  }
  windows.emplace_back(tiling.length - tiling.period, tiling.period);
  return windows;
}

}  // namespace

Tensor upload_tiled(const Tensor& host, const Tiling& tiling, c10::Device device) {
  const std::optional<int64_t> dimension = dimension_of_size(host, tiling.period);
  if (!dimension) {
    return upload(host, device);
  }
  std::vector<int64_t> sizes = host.sizes().vec();
  sizes[*dimension] = tiling.length;
  const bool fits_host = c10::multiply_integers(sizes) <= kMostOnHost;
  const Tensor tensor = at::empty(sizes, at::dtype(host.dtype()).device(fits_host ? c10::kCPU : device));
  write_periods(tensor, host, rows_before(host, *dimension), tiling.pads);
  return tensor.device().type() == device.type() ? tensor : upload(tensor, device);
}

Period farthest_period(const std::vector<Tensor>& tensors, std::vector<Tensor> expected,
                       const Tiling& tiling) {
  std::vector<Tensor> sources(tensors.size());
  int64_t elements = tiling.length;
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (const Tensor& tensor = tensors[index];
        dimension_of_size(tensor, tiling.length) && tensor.numel() > 0) {
      sources[index] = tensor.is_cpu() || tensor.numel() > kMostOnHost ? tensor.detach() : download(tensor);
      elements = std::max(elements, tensor.numel());
    }
  }
  const auto read = [&](const Tensor& source, int64_t start, int64_t count) {
    const int64_t dimension = dimension_of_size(source, tiling.length).value();
    const Tensor part = source.narrow(dimension, start, count);
    const Tensor host = part.is_cpu() ? part.resolve_conj().resolve_neg().contiguous() : download(part);
    const int64_t phase = tiling.pads ? 0 : start % tiling.period;
    return phase == 0 ? host : host.roll(phase, dimension).contiguous();
  };
  expected.resize(tensors.size());
  Period farthest;
  double most = -1;
  for (const auto& [start, count] : windows_of(tiling, elements)) {
    Tensor total = at::zeros({count / tiling.period}, at::kDouble);
    for (size_t index = 0; index < sources.size(); ++index) {
      if (const Tensor& source = sources[index]; source.defined()) {
        Tensor& right = expected[index];
        if (!right.defined() || right.numel() != source.numel() / tiling.length * tiling.period) {
          right = read(source, 0, tiling.period);
        }
        total.add_(distances(read(source, start, count), right, *dimension_of_size(source, tiling.length)));
      }
    }
    if (const auto distance = total.max().item<double>(); distance > most) {
      most = distance;
      farthest.start = start + (total.argmax().item<int64_t>() * tiling.period);
    }
  }
  for (const Tensor& source : sources) {
    farthest.values.push_back(source.defined() ? packed(read(source, farthest.start, tiling.period))
                                               : source);
  }
  return farthest;
}

}  // namespace conform
