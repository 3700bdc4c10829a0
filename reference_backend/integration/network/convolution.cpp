// Convolution, forward and backward.
//
// PyTorch sends every convolution on the device, of one to three dimensions and transposed or not, to
// convolution_overrideable and convolution_backward_overrideable. Both have a default kernel that throws,
// so the fallback never sees them. PyTorch leaves dtypes, devices and output_padding unchecked. The
// backward kernel returns an undefined tensor for each gradient that output_mask leaves out.

#include <ATen/native/ConvUtils.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "reference_backend/integration/network/call.h"
#include "reference_backend/integration/network/kernels.h"

namespace openreg::reference {
namespace {

using Sizes = std::vector<int64_t>;

struct Geometry {
  Sizes stride;
  Sizes padding;
  Sizes dilation;
  Sizes output_padding;
  bool transposed;
  int64_t groups;
};

/// A value for each spatial dimension; a single one stands for all.
Sizes per_dimension(const Call& call, std::string_view name, std::size_t dimensions, int64_t least) {
  Sizes values = call[name].toIntVector();
  if (values.size() == 1) {
    values = Sizes(dimensions, values.front());
  }
  call.check(values.size() == dimensions && std::ranges::min(values) >= least, "expected '", name, "' to be ",
             dimensions, " values of at least ", least, ", but got ", at::IntArrayRef(values));
  return values;
}

Geometry read_geometry(const Call& call) {
  const at::Tensor input = call.tensor("input");
  const at::Tensor weight = call.tensor("weight");
  call.check(input.dim() >= 3 && input.dim() <= 5 && weight.dim() == input.dim(),
             "expected an input and a weight that both have 3, 4 or 5 dimensions, but got ", input.sizes(),
             " and ", weight.sizes());
  if (!at::isIntegralType(input.scalar_type(), /*includeBool=*/false)) {
    call.check_floating({"input"});
  }
  call.check_dtype({"weight"}, input.scalar_type());
  const std::size_t dimensions = input.dim() - 2;
  return {.stride = per_dimension(call, "stride", dimensions, 1),
          .padding = per_dimension(call, "padding", dimensions, 0),
          .dilation = per_dimension(call, "dilation", dimensions, 1),
          .output_padding = per_dimension(call, "output_padding", dimensions, 0),
          .transposed = call["transposed"].toBool(),
          .groups = call["groups"].toInt()};
}

int64_t output_length(const Call& call, const Geometry& geometry, std::size_t axis, int64_t input_length,
                      int64_t kernel_length) {
  const int64_t stride = geometry.stride[axis];
  const int64_t padding = 2 * geometry.padding[axis];
  const int64_t reach = (geometry.dilation[axis] * (kernel_length - 1)) + 1;
  call.check(input_length > 0 && kernel_length > 0, "spatial dimension ", axis, " is empty");
  if (!geometry.transposed) {
    call.check(input_length + padding >= reach, "the kernel is larger than the padded input");
    return ((input_length + padding - reach) / stride) + 1;
  }
  const int64_t extra = geometry.output_padding[axis];
  call.check(extra < std::max(stride, geometry.dilation[axis]),
             "output padding must be smaller than either stride or dilation");
  const int64_t length = ((input_length - 1) * stride) - padding + reach + extra;
  call.check(length > 0, "the padding leaves no output in spatial dimension ", axis);
  return length;
}

Sizes output_sizes(const Call& call, const Geometry& geometry) {
  const at::Tensor input = call.tensor("input");
  const at::Tensor weight = call.tensor("weight");
  const int64_t groups = geometry.groups;
  int64_t channels_in = weight.size(1) * groups;
  int64_t channels_out = weight.size(0);
  if (geometry.transposed) {
    std::swap(channels_in, channels_out);
  }
  call.check(groups > 0 && weight.size(0) >= groups && weight.size(0) % groups == 0 && channels_out > 0 &&
                 input.size(1) == channels_in,
             "a weight of sizes ", weight.sizes(), " in ", groups, " groups does not suit an input of sizes ",
             input.sizes());
  Sizes sizes = {input.size(0), channels_out};
  for (int64_t dimension = 2; dimension < input.dim(); ++dimension) {
    sizes.push_back(
        output_length(call, geometry, dimension - 2, input.size(dimension), weight.size(dimension)));
  }
  return sizes;
}

/// The layout that fake tensors predict. A compiled graph takes views that hold for no other, so results
/// do not turn channels-last merely because the inputs are.
at::MemoryFormat result_format(const Call& call) {
  return at::native::_determine_backend_memory_format(call.tensor("input"), call.tensor("weight"),
                                                      at::native::ConvBackend::Overrideable);
}

/// oneDNN crashes on some channels-last inputs, such as a padded one with a kernel of one element.
at::Tensor in_row_order(const at::Tensor& host) { return host.clone(at::MemoryFormat::Contiguous); }

void convolution(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Geometry geometry = read_geometry(call);
  const Sizes sizes = output_sizes(call, geometry);
  const at::ScalarType dtype = call.tensor("input").scalar_type();
  call.check_dtype({"bias"}, dtype);
  call.check_sizes("bias", {sizes[1]});

  const Tensors outputs = {call.empty(sizes, dtype, result_format(call))};
  call.launch({"input", "weight", "bias"}, outputs, [geometry](const Tensors& in) -> Tensors {
    return {at::convolution(in_row_order(in[0]), in_row_order(in[1]), in[2], geometry.stride,
                            geometry.padding, geometry.dilation, geometry.transposed, geometry.output_padding,
                            geometry.groups)};
  });
  call.give_tensors(outputs);
}

void convolution_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Call call(op, stack);
  const Geometry geometry = read_geometry(call);
  const Sizes sizes = output_sizes(call, geometry);
  const at::ScalarType dtype = call.tensor("input").scalar_type();
  call.check_floating({"input"});
  call.check_dtype({"grad_output"}, dtype);
  call.check_sizes("grad_output", sizes);

  const auto wanted = call["output_mask"].to<std::array<bool, 3>>();
  const Sizes bias_sizes = {sizes[1]};
  const at::MemoryFormat format = result_format(call);
  const Tensors outputs = {
      wanted[0] ? call.empty(call.tensor("input").sizes(), dtype, format) : at::Tensor(),
      wanted[1] ? call.empty(call.tensor("weight").sizes(), dtype, format) : at::Tensor(),
      wanted[2] ? call.empty(bias_sizes, dtype) : at::Tensor()};
  call.launch({"grad_output", "input", "weight"}, outputs, [=](const Tensors& in) -> Tensors {
    // oneDNN gets the gradient of a long depthwise kernel wrong, and is not used for float64.
    const bool is_long = std::ranges::max(in[2].sizes().slice(2)) > 128 && in[2].size(1) == 1;
    const auto operand = [&](size_t index) {
      return in_row_order(is_long ? in[index].to(at::kDouble) : in[index]);
    };
    const auto [input, weight, bias] = at::convolution_backward(
        operand(0), operand(1), operand(2), bias_sizes, geometry.stride, geometry.padding, geometry.dilation,
        geometry.transposed, geometry.output_padding, geometry.groups, wanted);
    return {input, weight, bias};
  });
  call.give_tensors(outputs);
}

}  // namespace

void add_convolution_kernels(Parts& parts) {
  parts.boxed_kernels["convolution_overrideable"] = convolution;
  parts.boxed_kernels["convolution_backward_overrideable"] = convolution_backward;
}

}  // namespace openreg::reference
