#include "harness/numerics/compare.h"

#include <ATen/ops/view_as_real.h>
#include <ATen/ops/where.h>

#include <cstring>
#include <iomanip>
#include <sstream>

#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"

namespace conform {
namespace {

at::Tensor plain(const at::Tensor& tensor) {
  return tensor.detach().resolve_conj().resolve_neg().contiguous();
}

/// Floats carry their bits, since values that print alike may differ.
std::string describe_element(const at::Tensor& tensor, int64_t index) {
  const auto* bytes =
      static_cast<const unsigned char*>(tensor.const_data_ptr()) + index * tensor.element_size();
  const at::Tensor element = tensor.view(-1)[index];
  std::ostringstream text;
  text << std::setprecision(tensor.element_size() > 4 ? 17 : 9);
  if (tensor.scalar_type() == at::kBool) {
    text << (*bytes == 0 ? "false" : "true") << (*bytes > 1 ? " (byte " + std::to_string(*bytes) + ")" : "");
  } else if (tensor.is_complex()) {
    text << element.to(at::kComplexDouble).item().toComplexDouble();
  } else if (tensor.is_floating_point()) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes, tensor.element_size());
    text << element.to(at::kDouble).item<double>() << " (0x" << std::hex << std::setfill('0')
         << std::setw(static_cast<int>(2 * tensor.element_size())) << bits << ")";
  } else {
    text << element.to(at::kLong).item<int64_t>();
  }
  return text.str();
}

std::string describe_position(at::IntArrayRef sizes, int64_t index) {
  std::vector<int64_t> position(sizes.size());
  for (size_t dimension = sizes.size(); dimension-- > 0;) {
    position[dimension] = index % sizes[dimension];
    index /= sizes[dimension];
  }
  return c10::str(at::IntArrayRef(position));
}

at::Tensor widened(const at::Tensor& tensor) {
  return tensor.to(tensor.is_complex() ? at::kComplexDouble : at::kDouble);
}

std::string find_hint(const at::Tensor& found, const at::Tensor& expected, const at::Tensor& wrong) {
  const at::Tensor got = widened(found);
  const at::Tensor wanted = widened(expected);
  if (found.numel() < 4) {
    return "";
  }
  if (!got.any().item<bool>()) {
    return "every element is zero; the result may never have been written";
  }
  if (got.equal(wanted.neg())) {
    return "the result is the expected one negated; check the negative bit";
  }
  if (found.is_complex()) {
    return got.equal(wanted.conj()) ? "the result is the expected one conjugated; check the conjugate bit"
                                    : "";
  }
  if (found.scalar_type() != at::kBool && !got.equal(wanted) &&
      std::get<0>(got.view(-1).sort()).equal(std::get<0>(wanted.view(-1).sort()))) {
    return "the right values are in the wrong places; check strides and offsets";
  }
  if (found.element_size() == 8 && wrong.sum().item<int64_t>() > 1 &&
      found.equal(expected.to(at::kFloat).to(expected.scalar_type()))) {
    const bool double_would_do = found.equal(expected.to(at::kDouble).to(expected.scalar_type()));
    return double_would_do ? "the values have passed through float64 or float32"
                           : "the values have passed through float32";
  }
  return "";
}

/// The last dimension runs across, and the others down. A character may stand for a block of elements.
std::string picture_of(const at::Tensor& wrong, at::IntArrayRef sizes) {
  const int64_t width = sizes.empty() ? 1 : sizes.back();
  const int64_t height = wrong.numel() / width;
  const int64_t columns = std::min<int64_t>(width, 64);
  const int64_t rows = std::min<int64_t>(height, 16);
  std::vector<std::string> lines(rows, std::string(columns, '.'));
  const at::Tensor flat = wrong.contiguous();
  const auto* const marks = flat.const_data_ptr<bool>();
  for (int64_t index = 0; index < width * height; ++index) {
    if (marks[index]) {
      lines[index / width * rows / height][index % width * columns / width] = '#';
    }
  }
  return join(lines, "\n");
}

std::optional<Evidence> compare_shapes(const at::Tensor& found, const at::Tensor& expected) {
  if (found.defined() && found.sizes() == expected.sizes() && found.dtype() == expected.dtype()) {
    return std::nullopt;
  }
  return Evidence{.expected = describe_shape(expected), .found = describe_shape(found)};
}

at::Tensor as_real(const at::Tensor& tensor) {
  return tensor.is_complex() ? at::view_as_real(tensor) : tensor.unsqueeze(-1);
}

}  // namespace

std::string describe_shape(const at::Tensor& tensor) {
  return tensor.defined() ? c10::str(dtype_name(tensor.scalar_type()), " ", tensor.sizes()) : "no tensor";
}

std::optional<Evidence> describe_wrong_elements(const at::Tensor& found, const at::Tensor& expected,
                                                const at::Tensor& wrong) {
  const int64_t count = wrong.count_nonzero().item<int64_t>();
  if (count == 0) {
    return std::nullopt;
  }
  const at::Tensor got = plain(found);
  const at::Tensor wanted = plain(expected);
  const int64_t first = wrong.reshape(-1).to(at::kByte).argmax().item<int64_t>();
  // Hints sort and widen, which gigabytes could not afford.
  const bool small = got.numel() <= (int64_t{1} << 22);
  return Evidence{.expected = describe_shape(wanted) + " with the CPU's values",
                  .found = c10::str(count, " of ", got.numel(), " elements differ"),
                  .first = describe_position(got.sizes(), first) + " expected " +
                           describe_element(wanted, first) + ", got " + describe_element(got, first),
                  .hint = small ? find_hint(got, wanted, wrong) : "",
                  .picture = small && got.numel() > 1 ? picture_of(wrong, got.sizes()) : ""};
}

std::optional<Evidence> compare_bits(const at::Tensor& found, const at::Tensor& expected) {
  if (std::optional<Evidence> difference = compare_shapes(found, expected)) {
    return difference;
  }
  const at::Tensor got = plain(found);
  const at::Tensor wanted = plain(expected);
  if (got.numel() == 0 || std::memcmp(got.const_data_ptr(), wanted.const_data_ptr(), got.nbytes()) == 0) {
    return std::nullopt;
  }
  const auto parts = [](const at::Tensor& tensor) { return as_real(tensor.view(-1)).view({-1}); };
  const auto bytes = [&](const at::Tensor& tensor) {
    // A lone element may have any stride, which a view as bytes refuses.
    const at::Tensor flat = parts(tensor);
    return flat.as_strided({flat.numel()}, {1}).view(at::kByte).view({flat.numel(), -1});
  };
  at::Tensor wrong = bytes(got).ne(bytes(wanted)).any(1);
  if (got.is_floating_point() || got.is_complex()) {
    wrong.logical_and_(parts(got).isnan().logical_and(parts(wanted).isnan()).logical_not());
  }
  return describe_wrong_elements(got, wanted, wrong.view({got.numel(), -1}).any(1));
}

Allowance allowance_around(const at::Tensor& expected, Tolerance tolerance, Allowance vendor,
                           int product_bits) {
  if (expected.numel() == 0 || (!expected.is_floating_point() && !expected.is_complex())) {
    return {};
  }
  const at::Tensor wanted = widened(plain(expected));
  const Precision precision = precision_of(expected.scalar_type(), product_bits);
  const bool accumulated = tolerance == Tolerance::accumulated;
  const double usual = accumulated ? precision.accumulated : precision.elementwise;
  const double largest = at::where(wanted.isfinite(), wanted.abs(), 0).max().item<double>();
  const double relative = usual + vendor.relative;
  // Cancellation leaves errors the size of the inputs' rounding, whatever the size of the result.
  return {relative, ((accumulated ? relative : usual / 10) * largest) + vendor.absolute};
}

std::optional<Evidence> compare_close(const at::Tensor& found, const at::Tensor& expected,
                                      Tolerance tolerance, Allowance vendor, int product_bits) {
  if (!expected.is_floating_point() && !expected.is_complex()) {
    return compare_bits(found, expected);
  }
  if (std::optional<Evidence> difference = compare_shapes(found, expected);
      difference || found.numel() == 0) {
    return difference;
  }
  const at::Tensor got = widened(plain(found));
  const at::Tensor wanted = widened(plain(expected));
  const auto [relative, absolute] = allowance_around(expected, tolerance, vendor, product_bits);
  std::optional<Evidence> difference =
      describe_wrong_elements(found, expected, got.isclose(wanted, relative, absolute, true).logical_not());
  if (difference) {
    difference->expected += c10::str(", within ", relative, " relative and ", absolute, " absolute");
  }
  return difference;
}

}  // namespace conform
