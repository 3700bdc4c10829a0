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
#include <optional>
#include <string>

namespace at {
struct HostAllocator;
struct PrivateUse1HooksInterface;
}  // namespace at

namespace c10 {
class OperatorHandle;
namespace impl {
struct DeviceGuardImplInterface;
}
}  // namespace c10

namespace openreg::reference {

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
};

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
};

Parts reference_parts();

/// Registers the parts with PyTorch, without initialising the device. Once in a process.
void install(Parts parts);

/// What install() was given.
const Parts& installed();

}  // namespace openreg::reference
