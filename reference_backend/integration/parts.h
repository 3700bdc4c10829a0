// The backend as data: everything that is handed to PyTorch, in one value.
//
// reference_parts() gives the correct set, and install() registers a set. In between, any part may be
// replaced or set to null, which leaves it out. Parts reach each other only through installed(), so a
// replacement takes effect everywhere.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/stack.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace at {
struct GraphImplInterface;
struct HostAllocator;
struct PrivateUse1HooksInterface;
struct TensorIteratorBase;
}  // namespace at

namespace c10 {
class OperatorHandle;
namespace impl {
struct DeviceGuardImplInterface;
}
}  // namespace c10

namespace torch::profiler::impl {
struct ProfilerStubs;
}

namespace openreg::runtime {
struct Activity;
}

namespace openreg::reference {

class Generator;
class Staging;

using BoxedKernel = std::function<void(const c10::OperatorHandle&, torch::jit::Stack*)>;

/// Typed kernels, as plain function pointers: swapping one is checked by the compiler, and instantiates
/// none of the dispatcher's templates. An operator whose pointer is null goes to the fallback.
struct Kernels {
  using Tensor = at::Tensor;
  using Sizes = at::IntArrayRef;
  template <typename T>
  using Optional = std::optional<T>;

  Tensor (*empty)(Sizes, Optional<at::ScalarType>, Optional<at::Layout>, Optional<at::Device>, Optional<bool>,
                  Optional<at::MemoryFormat>) = nullptr;
  Tensor (*empty_strided)(Sizes, Sizes, Optional<at::ScalarType>, Optional<at::Layout>, Optional<at::Device>,
                          Optional<bool>) = nullptr;

  Tensor (*copy_from)(const Tensor& source, const Tensor& destination, bool non_blocking) = nullptr;
  Tensor (*copy_from_and_resize)(const Tensor& source, const Tensor& destination) = nullptr;
  at::Scalar (*local_scalar_dense)(const Tensor&) = nullptr;

  const Tensor& (*resize)(const Tensor&, Sizes, Optional<at::MemoryFormat>) = nullptr;
  Tensor& (*set_empty)(Tensor&) = nullptr;
  Tensor& (*set_storage)(Tensor&, at::Storage) = nullptr;
  Tensor& (*set_storage_strided)(Tensor&, at::Storage, int64_t offset, Sizes, Sizes) = nullptr;
  Tensor& (*set_tensor)(Tensor&, const Tensor&) = nullptr;
  bool (*is_set_to)(const Tensor&, const Tensor&) = nullptr;
  bool (*has_compatible_shallow_copy_type)(const Tensor&, const Tensor&) = nullptr;
  void (*record_stream)(Tensor&, at::Stream) = nullptr;

  Tensor (*as_strided)(const Tensor&, Sizes, Sizes, Optional<int64_t> offset) = nullptr;
  Tensor (*view)(const Tensor&, Sizes) = nullptr;
  Tensor (*reshape_alias)(const Tensor&, Sizes, Sizes) = nullptr;
  Tensor (*unfold)(const Tensor&, int64_t dimension, int64_t size, int64_t step) = nullptr;
  Tensor (*view_as_real)(const Tensor&) = nullptr;
  Tensor (*view_as_complex)(const Tensor&) = nullptr;
  Tensor (*nested_view_from_buffer)(const Tensor&, const Tensor&, const Tensor&, const Tensor&) = nullptr;

  Tensor& (*fill)(Tensor&, const at::Scalar&) = nullptr;
  Tensor& (*zero)(Tensor&) = nullptr;
  Tensor& (*add_out)(const Tensor&, const Tensor&, const at::Scalar& alpha, Tensor& out) = nullptr;
  Tensor& (*sub_out)(const Tensor&, const Tensor&, const at::Scalar& alpha, Tensor& out) = nullptr;
  Tensor& (*mul_out)(const Tensor&, const Tensor&, Tensor& out) = nullptr;
  Tensor& (*div_out)(const Tensor&, const Tensor&, Tensor& out) = nullptr;
  Tensor& (*mm_out)(const Tensor&, const Tensor&, Tensor& out) = nullptr;
  Tensor& (*abs_out)(const Tensor&, Tensor& out) = nullptr;

  Tensor& (*uniform)(Tensor&, double from, double to, Optional<at::Generator>) = nullptr;
  Tensor& (*normal)(Tensor&, double mean, double deviation, Optional<at::Generator>) = nullptr;
  std::tuple<Tensor, Tensor> (*native_dropout)(const Tensor&, double p, Optional<bool> train) = nullptr;
};

/// Inner kernels, which ATen's own functions call once they have checked and shaped the operands.
struct Stubs {
  using Tensor = at::Tensor;

  void (*abs)(at::TensorIteratorBase&) = nullptr;
  void (*quantize)(const Tensor& real, Tensor& quantized, double scale, int64_t zero_point) = nullptr;
  void (*dequantize)(const Tensor& quantized, Tensor& real, double scale, int64_t zero_point) = nullptr;
};

/// Kernels that make or take quantized tensors. No fallback serves those, so a null one is an error to call.
struct QuantizedKernels {
  using Tensor = at::Tensor;
  using Sizes = at::IntArrayRef;
  template <typename T>
  using Optional = std::optional<T>;

  Tensor (*quantize_per_tensor)(const Tensor&, double scale, int64_t zero_point, at::ScalarType) = nullptr;
  Tensor (*from_int_repr)(const Tensor&, double scale, int64_t zero_point) = nullptr;
  Tensor (*empty_affine)(Sizes, Optional<at::ScalarType>, Optional<at::Layout>, Optional<at::Device>,
                         Optional<bool>, double scale, int64_t zero_point,
                         Optional<at::MemoryFormat>) = nullptr;
  double (*q_scale)(const Tensor&) = nullptr;
  int64_t (*q_zero_point)(const Tensor&) = nullptr;
  at::QScheme (*qscheme)(const Tensor&) = nullptr;
  Tensor (*int_repr)(const Tensor&) = nullptr;
  Tensor (*dequantize)(const Tensor&) = nullptr;
  Tensor (*copy_from)(const Tensor& source, const Tensor& destination, bool non_blocking) = nullptr;

  /// Whether ATen's own functions are registered for views, clone, set_ and the other factories.
  bool generic_kernels = false;
};

/// The kernels of openreg::scaled_square. Its schema is always defined.
struct CustomOperator {
  using Kernel = at::Tensor (*)(const at::Tensor&, double scale);

  Kernel device = nullptr;
  Kernel meta = nullptr;
  Kernel autograd = nullptr;
};

using MetadataSerializer = void (*)(const at::Tensor&, std::unordered_map<std::string, bool>&);

/// PyTorch keeps the pointers and uses them until the process ends, so never destroy what they point to.
struct Parts {
  /// Empty leaves the device unnamed.
  std::string name;
  const c10::impl::DeviceGuardImplInterface* guard = nullptr;
  at::PrivateUse1HooksInterface* hooks = nullptr;
  c10::Allocator* allocator = nullptr;
  at::HostAllocator* host_allocator = nullptr;

  /// Behind resize_, set_ and the hooks' resizePrivateUse1Bytes.
  void (*resize_storage)(const c10::Storage&, std::size_t bytes) = nullptr;

  Kernels kernels;

  /// Kernels for any ATen operator, by a name such as "topk.values". One here outranks a typed one.
  std::map<std::string, BoxedKernel> boxed_kernels;

  BoxedKernel fallback;

  /// Whether copies receive conjugate and negative views unresolved. They must: resolving one is a copy.
  bool copies_take_lazy_bits = false;

  /// Makes every generator: default ones, the user's and clones.
  std::unique_ptr<Generator> (*make_generator)(c10::Device) = nullptr;

  /// Gives one random kernel the CPU generator that it draws from. If null, the kernel gets the caller's
  /// argument as it is.
  at::Generator (*reserve_numbers)(const std::optional<at::Generator>&, c10::Device) = nullptr;

  Stubs stubs;
  QuantizedKernels quantized;
  CustomOperator scaled_square;

  /// If null, storages are plain StorageImpls.
  c10::StorageImplCreateHelper create_storage = nullptr;

  /// Registered only as a pair.
  MetadataSerializer save_metadata = nullptr;
  MetadataSerializer load_metadata = nullptr;

  /// Whether an operator with no policy passes through autocast.
  bool autocast_fallthrough = false;

  /// By operator name, as for boxed_kernels.
  std::map<std::string, BoxedKernel> autocast_policies;

  torch::profiler::impl::ProfilerStubs* profiler_stubs = nullptr;

  /// Gives the Kineto plugin a trace's activities. If null, there is no plugin.
  std::vector<runtime::Activity> (*stop_tracing)() = nullptr;

  /// PyTorch owns the result. If null, there is no graph capture.
  at::GraphImplInterface* (*make_graph)() = nullptr;

  /// By operator name, for COO tensors and for the compressed layouts.
  std::map<std::string, BoxedKernel> coo_kernels;
  std::map<std::string, BoxedKernel> compressed_kernels;

  /// If null, there are no collectives.
  const Staging* staging = nullptr;
};

Parts reference_parts();

/// Registers the parts with PyTorch, without initialising the device. Once in a process.
void install(Parts parts);

/// What install() was given.
const Parts& installed();

}  // namespace openreg::reference
