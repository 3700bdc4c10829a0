#include "reference_backend/integration/copy.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/copy_native.h>

#include <cstring>

#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::reference {
namespace {

constexpr runtime::TaskKind kCopy = runtime::TaskKind::copy;

bool same_representation(const at::Tensor& a, const at::Tensor& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

void* address_in_task(const at::Tensor& tensor, const void* data) {
  return tensor.is_cpu() ? const_cast<void*>(data) : runtime::task_address(data);
}

}  // namespace

bool check_copy(const at::Tensor& source, const at::Tensor& destination) {
  for (const at::Tensor* tensor : {&source, &destination}) {
    TORCH_CHECK_NOT_IMPLEMENTED(tensor->is_cpu() || tensor->is_privateuseone(), "openreg: cannot copy from ",
                                source.device(), " to ", destination.device(), "; go through the CPU");
  }
  TORCH_CHECK(at::is_expandable_to(source.sizes(), destination.sizes()), "copy_: a source of shape ",
              source.sizes(), " cannot be broadcast to the destination's shape ", destination.sizes());
  if (source.is_alias_of(destination) && source.storage_offset() == destination.storage_offset() &&
      same_representation(source, destination)) {
    return false;
  }
  at::assert_no_internal_overlap(destination);
  at::assert_no_partial_overlap(destination, source);
  if (destination.numel() == 0) {
    return false;
  }
  const bool converts = source.dtype() != destination.dtype();
  if (converts && !(is_ordinary(source.scalar_type()) && is_ordinary(destination.scalar_type()))) {
    const DeviceSide device_side;
    at::Tensor trial = stand_in(destination);
    at::native::copy_(trial, stand_in(source));
  }
  return true;
}

void queue_copy(const at::Tensor& source, const at::Tensor& destination, runtime::Stream stream) {
  // Equal strides are not enough for a byte copy: it would overwrite what lies in their gaps.
  if (same_representation(source, destination) && source.is_non_overlapping_and_dense()) {
    check_storage_covers(source);
    check_storage_covers(destination);
    void* to = address_in_task(destination, writable_data(destination));
    const void* from = address_in_task(source, source.const_data_ptr());
    runtime::launch(stream, [to, from, bytes = source.nbytes()] { std::memmove(to, from, bytes); }, 0, kCopy);
  } else {
    launch(
        stream,
        [to = writable_alias(destination), from = readable_alias(source)]() mutable {
          at::native::copy_(to, from);
        },
        0, kCopy);
  }
}

void copy_between_devices(const at::Tensor& source, const at::Tensor& destination) {
  const runtime::Stream sender = current_stream(source.device());
  const runtime::Stream receiver = current_stream(destination.device());
  make_wait(sender, receiver);
  queue_copy(source, destination, sender);
  make_wait(receiver, sender);
}

void copy_with_host(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
  const bool upload = source.is_cpu();
  const at::Tensor& host = upload ? source : destination;
  const runtime::Stream stream = current_stream(upload ? destination.device() : source.device());
  at::HostAllocator* pinned_allocator = installed().host_allocator;

  if (non_blocking && pinned_allocator != nullptr && runtime::is_pinned(host.const_data_ptr())) {
    queue_copy(source, destination, stream);
    const c10::DataPtr& block = host.storage().data_ptr();
    pinned_allocator->record_event(block.get(), block.get_context(), to_torch(stream));
  } else if (non_blocking && upload) {
    // The caller may free or change pageable memory as soon as this returns.
    launch(
        stream,
        [to = writable_alias(destination), from = snapshot(source)]() mutable {
          at::native::copy_(to, from);
        },
        source.nbytes(), kCopy);
  } else {
    queue_copy(source, destination, stream);
    runtime::synchronize(stream);
  }
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
  if (!check_copy(source, destination)) {
    return destination;
  }
  if (source.is_cpu() || destination.is_cpu()) {
    copy_with_host(source, destination, non_blocking);
  } else if (source.device() == destination.device()) {
    queue_copy(source, destination, current_stream(destination.device()));
  } else {
    copy_between_devices(source, destination);
  }
  return destination;
}

at::Tensor copy_from_and_resize(const at::Tensor& source, const at::Tensor& destination) {
  if (destination.sizes() != source.sizes()) {
    destination.resize_(source.sizes());
    // An output that had to be resized takes the layout that the CPU kernel chose for it.
    if (source.is_non_overlapping_and_dense()) {
      destination.unsafeGetTensorImpl()->set_sizes_and_strides(source.sizes(), source.strides());
    }
  }
  return installed().kernels.copy_from(source, destination, /*non_blocking=*/false);
}

at::Scalar local_scalar_dense(const at::Tensor& self) {
  const at::Tensor host = at::detail::empty_cpu(self.sizes(), self.scalar_type());
  installed().kernels.copy_from(self, host, /*non_blocking=*/false);
  return at::native::_local_scalar_dense_cpu(host);
}

}  // namespace openreg::reference
