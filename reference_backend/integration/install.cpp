// PyTorch has one PrivateUse1 slot. Its name, hooks and fallback can be registered only once, and a
// kernel stays registered only while its torch::Library lives.
//
// The dispatcher's templates are slow to compile, so they are instantiated in this file alone.

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/clone_native.h>
#include <ATen/ops/empty_like_native.h>
#include <ATen/ops/empty_quantized_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/csrc/jit/serialization/pickler_helper.h>
#include <torch/csrc/profiler/stubs/base.h>
#include <torch/library.h>

#include "reference_backend/integration/collectives/backend.h"
#include "reference_backend/integration/device_storage.h"
#include "reference_backend/integration/graph.h"
#include "reference_backend/integration/metadata.h"
#include "reference_backend/integration/parts.h"
#include "reference_backend/integration/profiler_plugin.h"
#include "reference_backend/integration/quantized.h"
#include "reference_backend/integration/stubs.h"

namespace openreg::reference {
namespace {

// Never destroyed: tensors in static variables are freed after this library's destructors have run.
struct Installation {
  Parts parts;
  std::vector<torch::Library> libraries;
};

Installation* installation = nullptr;

class BoxedFunctor : public c10::OperatorKernel {
 public:
  explicit BoxedFunctor(BoxedKernel kernel) : kernel_(std::move(kernel)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, torch::jit::Stack* stack) {
    kernel_(op, stack);
  }

 private:
  BoxedKernel kernel_;
};

torch::CppFunction boxed(const BoxedKernel& kernel) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedFunctor>(kernel));
}

torch::Library& open_library(const char* operator_namespace, c10::DispatchKey key) {
  return installation->libraries.emplace_back(torch::Library::IMPL, operator_namespace, key, __FILE__,
                                              __LINE__);
}

void register_by_name(c10::DispatchKey key, const std::map<std::string, BoxedKernel>& kernels) {
  torch::Library& library = open_library("aten", key);
  for (const auto& [name, kernel] : kernels) {
    library.impl(name.c_str(), boxed(kernel));
  }
}

void register_kernels(const Parts& parts) {
  torch::Library& library = open_library("aten", c10::DispatchKey::PrivateUse1);
  const auto add = [&](const char* name, auto* kernel) {
    if (kernel != nullptr && !parts.boxed_kernels.contains(name)) {
      library.impl(name, kernel);
    }
  };
  const Kernels& kernels = parts.kernels;
  add("empty.memory_format", kernels.empty);
  add("empty_strided", kernels.empty_strided);
  add("_copy_from", kernels.copy_from);
  add("_copy_from_and_resize", kernels.copy_from_and_resize);
  add("_local_scalar_dense", kernels.local_scalar_dense);
  add("resize_", kernels.resize);
  add("set_", kernels.set_empty);
  add("set_.source_Storage", kernels.set_storage);
  add("set_.source_Storage_storage_offset", kernels.set_storage_strided);
  add("set_.source_Tensor", kernels.set_tensor);
  add("is_set_to", kernels.is_set_to);
  add("_has_compatible_shallow_copy_type", kernels.has_compatible_shallow_copy_type);
  add("record_stream", kernels.record_stream);
  add("as_strided", kernels.as_strided);
  add("view", kernels.view);
  add("_reshape_alias", kernels.reshape_alias);
  add("unfold", kernels.unfold);
  add("view_as_real", kernels.view_as_real);
  add("view_as_complex", kernels.view_as_complex);
  add("_nested_view_from_buffer", kernels.nested_view_from_buffer);
  add("fill_.Scalar", kernels.fill);
  add("zero_", kernels.zero);
  add("add.out", kernels.add_out);
  add("sub.out", kernels.sub_out);
  add("mul.out", kernels.mul_out);
  add("div.out", kernels.div_out);
  add("mm.out", kernels.mm_out);
  add("abs.out", kernels.abs_out);
  add("uniform_", kernels.uniform);
  add("normal_", kernels.normal);
  add("native_dropout", kernels.native_dropout);
  add("quantize_per_tensor", parts.quantized.quantize_per_tensor);
  add("_make_per_tensor_quantized_tensor", parts.quantized.from_int_repr);
  register_by_name(c10::DispatchKey::PrivateUse1, parts.boxed_kernels);
}

template <typename Kernel>
void add_if_present(torch::Library& library, const char* name, Kernel kernel) {
  if (kernel != nullptr) {
    library.impl(name, kernel);
  }
}

void register_quantized_kernels(const QuantizedKernels& kernels) {
  torch::Library& library = open_library("aten", c10::DispatchKey::QuantizedPrivateUse1);
  add_if_present(library, "_empty_affine_quantized", kernels.empty_affine);
  add_if_present(library, "q_scale", kernels.q_scale);
  add_if_present(library, "q_zero_point", kernels.q_zero_point);
  add_if_present(library, "qscheme", kernels.qscheme);
  add_if_present(library, "int_repr", kernels.int_repr);
  add_if_present(library, "dequantize.self", kernels.dequantize);
  add_if_present(library, "_copy_from", kernels.copy_from);
  if (kernels.generic_kernels) {
    library.impl("empty.memory_format", &empty_with_unit_scale);
    library.impl("empty_quantized", &at::native::empty_quantized);
    library.impl("empty_like", &at::native::empty_like_quantized);
    library.impl("clone", &at::native::quantized_clone);
    library.impl("set_.source_Storage_storage_offset", &at::native::set_storage_quantized_);
    add_if_present<decltype(Kernels::as_strided)>(library, "as_strided", at::native::as_strided_qtensorimpl);
    add_if_present<decltype(Kernels::view)>(library, "view", at::native::view);
    library.impl("_reshape_alias", &at::native::_reshape_alias);
    library.impl("unfold", &at::native::unfold);
  }
}

void register_autocast(const Parts& parts) {
  if (parts.autocast_fallthrough) {
    open_library("_", c10::DispatchKey::AutocastPrivateUse1).fallback(torch::CppFunction::makeFallthrough());
  }
  register_by_name(c10::DispatchKey::AutocastPrivateUse1, parts.autocast_policies);
}

// PyTorch resolves a lazy bit by cloning, and a clone is a copy: without this the two recurse forever.
void pass_lazy_bits_to_copies() {
  for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative}) {
    torch::Library& library = open_library("aten", key);
    library.impl("_copy_from", torch::CppFunction::makeFallthrough());
    library.impl("_copy_from_and_resize", torch::CppFunction::makeFallthrough());
  }
}

// An operator is the one way to hand Python a generator without linking to Python.
// Boxed, because the dispatcher would infer an optional result from a typed kernel.
void push_default_generator(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const int64_t index = torch::jit::pop(*stack).toInt();
  TORCH_CHECK(std::in_range<int8_t>(index), "openreg: there is no device ", index);
  stack->emplace_back(at::detail::getPrivateUse1Hooks().getDefaultGenerator(static_cast<int8_t>(index)));
}

void define_own_operators(const Parts& parts) {
  torch::Library& library = installation->libraries.emplace_back(torch::Library::FRAGMENT, "openreg",
                                                                 std::nullopt, __FILE__, __LINE__);
  library.def("default_generator(int index) -> Generator", boxed(push_default_generator));
  library.def("storage_serial(Tensor self) -> int?", &storage_serial);
  library.def("set_label(Tensor(a!) self, str label) -> ()", &set_label);
  library.def("label(Tensor self) -> str", &label_of);
  if (parts.staging != nullptr) {
    library.def(kAttachCollectives, boxed(attach_collectives));
  }

  library.def("scaled_square(Tensor self, float scale) -> Tensor");
  const auto add = [](c10::DispatchKey key, CustomOperator::Kernel kernel) {
    add_if_present(open_library("openreg", key), "scaled_square", kernel);
  };
  add(c10::DispatchKey::PrivateUse1, parts.scaled_square.device);
  add(c10::DispatchKey::Meta, parts.scaled_square.meta);
  add(c10::DispatchKey::Autograd, parts.scaled_square.autograd);
}

}  // namespace

void install(Parts parts) {
  TORCH_CHECK(installation == nullptr, "openreg: a backend is already installed in this process");
  installation = new Installation{std::move(parts)};
  const Parts& chosen = installation->parts;

  if (!chosen.name.empty()) {
    c10::register_privateuse1_backend(chosen.name);
  }
  if (chosen.guard != nullptr) {
    const c10::impl::DeviceGuardImplRegistrar registrar(c10::kPrivateUse1, chosen.guard);
  }
  if (chosen.hooks != nullptr) {
    at::RegisterPrivateUse1HooksInterface(chosen.hooks);
  }
  if (chosen.allocator != nullptr) {
    c10::SetAllocator(c10::kPrivateUse1, chosen.allocator);
  }
  if (chosen.host_allocator != nullptr) {
    at::setHostAllocator(c10::kPrivateUse1, chosen.host_allocator);
  }
  if (chosen.create_storage != nullptr) {
    c10::SetStorageImplCreate(c10::kPrivateUse1, chosen.create_storage);
  }
  if (chosen.save_metadata != nullptr && chosen.load_metadata != nullptr) {
    torch::jit::TensorBackendMetaRegistry(c10::kPrivateUse1, chosen.save_metadata, chosen.load_metadata);
  }
  if (chosen.profiler_stubs != nullptr) {
    torch::profiler::impl::registerPrivateUse1Methods(chosen.profiler_stubs);
  }
  if (chosen.stop_tracing != nullptr) {
    register_profiler_plugin();
  }
  if (chosen.make_graph != nullptr) {
    register_graphs();
  }
  register_kernels(chosen);
  register_by_name(c10::DispatchKey::SparsePrivateUse1, chosen.coo_kernels);
  register_by_name(c10::DispatchKey::SparseCsrPrivateUse1, chosen.compressed_kernels);
  register_stubs(chosen.stubs);
  register_quantized_kernels(chosen.quantized);
  register_autocast(chosen);
  define_own_operators(chosen);
  if (chosen.copies_take_lazy_bits) {
    pass_lazy_bits_to_copies();
  }
  if (chosen.fallback) {
    open_library("_", c10::DispatchKey::PrivateUse1).fallback(boxed(chosen.fallback));
  }
}

const Parts& installed() {
  TORCH_CHECK(installation != nullptr, "openreg: no backend is installed yet");
  return installation->parts;
}

}  // namespace openreg::reference
