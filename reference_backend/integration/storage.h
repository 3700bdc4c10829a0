// Operators that change which bytes a tensor stands for.
//
// PyTorch expects resize_ to keep the old bytes, grow the storage in place so that views follow, and
// never shrink it; every out= argument relies on that. set_ rebinds a tensor to a storage, for loading
// and deepcopy, and grows it too. ATen's CPU versions copy on the host, and would fault on device memory.
#pragma once

#include <ATen/core/Tensor.h>

namespace openreg::reference {

/// Reallocates on the storage's own device, and keeps the bytes that fit.
void resize_storage(const c10::Storage& storage, std::size_t bytes);

/// aten::resize_
const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> memory_format);

/// aten::set_
at::Tensor& set_empty(at::Tensor& self);

/// aten::set_.source_Storage_storage_offset. No strides means contiguous.
at::Tensor& set_storage_strided(at::Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef sizes,
                                at::IntArrayRef strides);

/// aten::_has_compatible_shallow_copy_type. Unless this holds between CPU and device tensors, Module.to
/// makes new parameters, and an optimizer built earlier silently trains the old ones.
bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from);

}  // namespace openreg::reference
