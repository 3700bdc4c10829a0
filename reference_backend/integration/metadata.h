// BackendMeta: private data on a tensor. Here it is a label, which the backend's errors quote.
//
// PyTorch shares the object with shallow copies such as detach(), so it is never changed in place.
// torch.save drops it silently unless a pair of serializers is registered. They get a map from strings to
// booleans, so any other value has to be spelled in a key.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <unordered_map>

namespace openreg::reference {

/// openreg::set_label. An empty label removes it.
void set_label(const at::Tensor& tensor, std::string label);

/// openreg::label. Empty if there is none.
std::string label_of(const at::Tensor& tensor);

/// "a tensor", or "the tensor 'LABEL'".
std::string describe(const at::Tensor& tensor);

void save_metadata(const at::Tensor& tensor, std::unordered_map<std::string, bool>& entries);
void load_metadata(const at::Tensor& tensor, std::unordered_map<std::string, bool>& entries);

}  // namespace openreg::reference
