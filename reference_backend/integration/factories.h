// The two operators that every other factory is built on.
//
// PyTorch expects the tensor on the requested device, not the current one, with the requested memory
// format or the exact strides, and the current device unchanged afterwards. A backend with no
// StorageImpl of its own can leave the rest to at::detail::empty_generic and empty_strided_generic.
#pragma once

#include <ATen/core/Tensor.h>

namespace openreg::reference {

/// aten::empty.memory_format
at::Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                 std::optional<at::Device> device, std::optional<bool> pin_memory,
                 std::optional<at::MemoryFormat> memory_format);

/// aten::empty_strided
at::Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                         std::optional<at::Layout> layout, std::optional<at::Device> device,
                         std::optional<bool> pin_memory);

/// Whether torch.use_deterministic_algorithms asks for new memory to be filled.
bool must_fill_new_memory();

}  // namespace openreg::reference
