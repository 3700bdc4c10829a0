#include "reference_backend/integration/parts.h"

#include <ATen/ops/_nested_view_from_buffer_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/abs_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/native_dropout_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>

#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/arithmetic.h"
#include "reference_backend/integration/autocast.h"
#include "reference_backend/integration/collectives/staging.h"
#include "reference_backend/integration/copy.h"
#include "reference_backend/integration/custom_operator.h"
#include "reference_backend/integration/device_storage.h"
#include "reference_backend/integration/factories.h"
#include "reference_backend/integration/fallback.h"
#include "reference_backend/integration/generator.h"
#include "reference_backend/integration/graph.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"
#include "reference_backend/integration/host_allocator.h"
#include "reference_backend/integration/metadata.h"
#include "reference_backend/integration/network/kernels.h"
#include "reference_backend/integration/profiler_stubs.h"
#include "reference_backend/integration/quantized.h"
#include "reference_backend/integration/random.h"
#include "reference_backend/integration/sparse.h"
#include "reference_backend/integration/storage.h"
#include "reference_backend/integration/stubs.h"
#include "reference_backend/runtime/trace.h"

namespace openreg::reference {
namespace {

Kernels reference_kernels() {
  return {
      .empty = empty,
      .empty_strided = empty_strided,

      .copy_from = copy_from,
      .copy_from_and_resize = copy_from_and_resize,
      .local_scalar_dense = local_scalar_dense,

      .resize = resize,
      .set_empty = set_empty,
      .set_storage = at::native::set_,
      .set_storage_strided = set_storage_strided,
      .set_tensor = at::native::set_tensor_,
      .is_set_to = at::native::is_set_to,
      .has_compatible_shallow_copy_type = has_compatible_shallow_copy_type,
      .record_stream = record_stream,

      // A view must share its input's storage, so it can never fall back. ATen's own functions only
      // compute and check metadata, and suit any strided device. All other views are built on these.
      .as_strided = at::native::as_strided_tensorimpl,
      .view = at::native::view,
      .reshape_alias = at::native::_reshape_alias,
      .unfold = at::native::unfold,
      .view_as_real = at::native::view_as_real,
      .view_as_complex = at::native::view_as_complex,
      .nested_view_from_buffer = at::native::_nested_view_from_buffer,

      .fill = fill,
      .zero = zero,
      .add_out = add_out,
      .sub_out = sub_out,
      .mul_out = mul_out,
      .div_out = div_out,
      .mm_out = mm_out,
      .abs_out = at::native::abs_out,

      .uniform = uniform,
      .normal = normal,
      // It takes no generator, so the fallback could not give it one. ATen's function is built on
      // bernoulli_, and suits any device.
      .native_dropout = at::native::native_dropout_cpu,
  };
}

}  // namespace

Parts reference_parts() {
  static auto* const guard = new Guard;
  static auto* const hooks = new Hooks;
  static auto* const allocator = new Allocator;
  static auto* const host_allocator = new HostAllocator;
  static auto* const profiler_stubs = new ProfilerStubs;
  static auto* const staging = new Staging;
  Parts parts = {
      .name = "openreg",
      .guard = guard,
      .hooks = hooks,
      .allocator = allocator,
      .host_allocator = host_allocator,
      .resize_storage = resize_storage,
      .kernels = reference_kernels(),
      .fallback = fall_back_to_cpu,
      .copies_take_lazy_bits = true,
      .make_generator = make_generator,
      .reserve_numbers = reserve_numbers,
      .stubs = {.abs = abs_kernel, .quantize = quantize_kernel, .dequantize = dequantize_kernel},
      .quantized = quantized_kernels(),
      .scaled_square = {.device = scaled_square,
                        .meta = scaled_square_meta,
                        .autograd = scaled_square_autograd},
      .create_storage = create_storage,
      .save_metadata = save_metadata,
      .load_metadata = load_metadata,
      .autocast_fallthrough = true,
      .autocast_policies = autocast_policies(),
      .profiler_stubs = profiler_stubs,
      .stop_tracing = runtime::stop_tracing,
      .make_graph = make_graph,
      .coo_kernels = sparse_kernels(c10::DispatchKey::SparseCPU),
      .compressed_kernels = sparse_kernels(c10::DispatchKey::SparseCsrCPU),
      .staging = staging,
  };
  add_network_kernels(parts);
  // Their CPU kernels give a channels-last input a channels-last result, as their fakes predict. Falling back
  // only in the out= form would fill a contiguous one.
  for (const char* name : {"replication_pad2d", "replication_pad3d", "reflection_pad3d"}) {
    parts.boxed_kernels[name] = fall_back_to_cpu;
  }
  return parts;
}

}  // namespace openreg::reference
