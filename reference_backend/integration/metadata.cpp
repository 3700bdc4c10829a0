#include "reference_backend/integration/metadata.h"

namespace openreg::reference {
namespace {

constexpr std::string_view key_prefix = "openreg.label=";

struct Label : c10::BackendMeta {
  explicit Label(std::string label) : text(std::move(label)) {}

  const std::string text;
};

}  // namespace

void set_label(const at::Tensor& tensor, std::string label) {
  TORCH_CHECK(tensor.is_privateuseone(), "openreg: cannot label a tensor on ", tensor.device());
  c10::intrusive_ptr<c10::BackendMeta> meta;
  if (!label.empty()) {
    meta = c10::make_intrusive<Label>(std::move(label));
  }
  tensor.unsafeGetTensorImpl()->set_backend_meta(std::move(meta));
}

std::string label_of(const at::Tensor& tensor) {
  const auto* label = dynamic_cast<const Label*>(tensor.unsafeGetTensorImpl()->get_backend_meta());
  return label != nullptr ? label->text : "";
}

std::string describe(const at::Tensor& tensor) {
  const std::string label = label_of(tensor);
  return label.empty() ? "a tensor" : "the tensor '" + label + "'";
}

void save_metadata(const at::Tensor& tensor, std::unordered_map<std::string, bool>& entries) {
  if (const std::string label = label_of(tensor); !label.empty()) {
    entries[std::string(key_prefix) + label] = true;
  }
}

void load_metadata(const at::Tensor& tensor, std::unordered_map<std::string, bool>& entries) {
  for (const auto& [key, is_set] : entries) {
    if (is_set && key.starts_with(key_prefix)) {
      set_label(tensor, key.substr(key_prefix.size()));
    }
  }
}

}  // namespace openreg::reference
