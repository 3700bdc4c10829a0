#include "cli/commands/kernel_guide.h"

#include <array>
#include <fstream>

#include "cli/options/installation.h"
#include "harness/base/text.h"

namespace conform {
namespace {

struct KernelPlace {
  const char* operators;  ///< Globs, between spaces.
  const char* file;
  const char* advice = "";
};

constexpr std::array<KernelPlace, 13> kKernelPlaces{{
    {"empty empty_strided", "factories.cpp"},
    {"_copy_from _copy_from_and_resize _local_scalar_dense", "copy.cpp"},
    {"resize_ set_ is_set_to", "storage.cpp"},
    {"as_strided view _reshape_alias unfold view_as_real view_as_complex", "parts.cpp",
     "A view only changes metadata, so call PyTorch's own function in at::native. For as_strided it is "
     "as_strided_tensorimpl. No fallback can stand in for it."},
    {"convolution*", "network/convolution.cpp",
     "The CPU has no kernel of this name, so no fallback can stand in for it. "
     "To begin with, call at::convolution or at::convolution_backward on CPU copies."},
    {"*attention*", "network/attention.cpp"},
    {"_thnn_fused_lstm_cell", "network/recurrent.cpp",
     "The CPU has no kernel of this name, so no fallback can stand in for it. Add the gates and the biases, "
     "and split the sum along dimension 1 into i, f, g and o. Take tanh of g and sigmoid of the others. With "
     "cy = f * cx + i * g, return o * tanh(cy), cy, and the four gates side by side for your backward "
     "kernel."},
    {"_thnn_fused_gru_cell", "network/recurrent.cpp",
     "The CPU has no kernel of this name, so no fallback can stand in for it. Add each bias to its gates, "
     "and split both along dimension 1 into r, z and n. r and z are the sigmoids of the sums, and n = "
     "tanh(input's n + r * hidden's n). Return n + z * (hx - n), and r, z, n, hx and hidden's n side by side "
     "for your backward kernel."},
    {"_thnn_*", "network/recurrent.cpp",
     "The CPU has no kernel of this name, so no fallback can stand in for it. The workspace is the last "
     "result of your forward kernel."},
    {"*batch_norm*", "network/batch_norm.cpp"},
    {"*rms_norm*", "network/rms_norm.cpp"},
    {"uniform_ normal_ native_dropout random_ bernoulli_", "random.cpp"},
    {"*", "arithmetic.cpp"},
}};

const KernelPlace& place_of(const std::string& overload) {
  const std::string name = overload.substr(0, overload.find('.')).substr(overload.rfind(':') + 1);
  return *std::ranges::find_if(kKernelPlaces, [&](const KernelPlace& place) {
    return matches_any(split(place.operators, ' '), name);
  });
}

}  // namespace

KernelGuide::KernelGuide() {
  // Each line is a declaration, and in a comment a JSON object with its schema.
  std::ifstream file(share_folder() / "declarations.txt");
  for (std::string line; std::getline(file, line);) {
    const size_t comment = line.find("; // {");
    const size_t start = line.find("aten::", comment);
    const size_t end = line.rfind(R"(", "dispatch")");
    if (comment != std::string::npos && start < end && end != std::string::npos) {
      const std::string schema = line.substr(start, end - start);
      declarations_[schema.substr(0, schema.find('('))] = {
          line.substr(0, comment), schema, line.find(R"("default": "True")") != std::string::npos};
    }
  }
}

std::vector<std::string> KernelGuide::overloads_named(const std::string& name) const {
  std::string whole = name.starts_with("aten.")    ? "aten::" + name.substr(5)
                      : name.starts_with("aten::") ? name
                                                   : "aten::" + name;
  const bool is_default = whole.ends_with(".default");
  whole.resize(is_default ? whole.rfind('.') : whole.size());
  std::vector<std::string> overloads;
  for (const auto& [overload, declaration] : declarations_) {
    if (overload == whole || (!is_default && overload.starts_with(whole + "."))) {
      overloads.push_back(overload);
    }
  }
  return overloads;
}

std::vector<Field> KernelGuide::fields(const std::string& overload) const {
  const auto found = declarations_.find(overload);
  if (found == declarations_.end()) {
    return {};
  }
  const auto& [signature, schema, has_default] = found->second;
  const size_t open = signature.find('(');
  const size_t start = signature.rfind(' ', open) + 1;
  // Unqualified, the function of that name in at:: would be found too.
  const std::string function = signature.substr(start, open - start) + "_kernel";
  const KernelPlace& place = place_of(overload);
  std::vector<Field> fields{
      {"schema", schema},
      {"signature", signature.substr(0, start) + function + signature.substr(open)},
      {"register", "m.impl(\"" + overload.substr(overload.rfind(':') + 1) + "\", " + function +
                       ");  // In TORCH_LIBRARY_IMPL(aten, PrivateUse1, m)."}};
  if (const std::string_view advice = place.advice; !advice.empty() || has_default) {
    fields.push_back({"note", advice.empty() ? "PyTorch makes it of other operators, so it needs no kernel."
                                             : place.advice});
  }
  fields.push_back({"see", std::string("reference_backend/integration/") + place.file});
  return fields;
}

}  // namespace conform
