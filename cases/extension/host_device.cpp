// The least PrivateUse1 device, in host memory, with a storage creator and a metadata serializer that can
// be watched. Checks of PyTorch itself install it in a process with no backend: each of those slots can be
// filled only once, and a vendor's code may assume that what is in them is its own.

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/csrc/jit/serialization/pickler_helper.h>
#include <torch/library.h>

#include <cstring>

namespace conform {
namespace {

using at::Tensor;
using Entries = std::unordered_map<std::string, bool>;

struct HostMemory : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* pointer = c10::alloc_cpu(bytes);
    return {pointer, pointer, c10::free_cpu, c10::Device(c10::kPrivateUse1, 0)};
  }

  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }
};

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> dtype, std::optional<at::Layout> /*layout*/,
             std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/,
             std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, c10::GetAllocator(c10::kPrivateUse1),
                                   c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                   c10::dtype_or_default(dtype), format);
}

Tensor copy_from(const Tensor& source, const Tensor& destination, bool /*non_blocking*/) {
  TORCH_CHECK(source.is_contiguous() && destination.is_contiguous() &&
                  source.dtype() == destination.dtype() && source.sizes() == destination.sizes(),
              "the host device copies only between contiguous tensors of one dtype and shape");
  std::memcpy(destination.mutable_data_ptr(), source.const_data_ptr(), source.nbytes());
  return destination;
}

Tensor& set_strided(Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef sizes,
                    at::IntArrayRef strides) {
  self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  return self;
}

Tensor& set_whole(Tensor& self, at::Storage storage) {
  const int64_t length = static_cast<int64_t>(storage.nbytes()) / self.element_size();
  return set_strided(self, std::move(storage), 0, {length}, {1});
}

void install_host_device() {
  TORCH_CHECK(!c10::impl::hasDeviceGuardImpl(c10::kPrivateUse1), "a backend is loaded already");
  // PyTorch uses all of these until the process ends.
  static const c10::impl::DeviceGuardImplRegistrar guard(
      c10::kPrivateUse1, new c10::impl::NoOpDeviceGuardImpl<c10::kPrivateUse1>);
  static auto* const memory = new HostMemory;
  static auto* const kernels =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
  c10::SetAllocator(c10::kPrivateUse1, memory);
  kernels->impl("empty.memory_format", empty);
  kernels->impl("_copy_from", copy_from);
  kernels->impl("set_.source_Storage", set_whole);
  kernels->impl("set_.source_Storage_storage_offset", set_strided);
}

int64_t created_storages = 0;

void install_storage_creator() {
  c10::SetStorageImplCreate(c10::kPrivateUse1,
                            [](c10::StorageImpl::use_byte_size_t tag, c10::SymInt bytes, c10::DataPtr data,
                               c10::Allocator* allocator, bool resizable) {
                              ++created_storages;
                              if (data == nullptr) {
                                data = allocator->allocate(bytes.expect_int());
                              }
                              return c10::make_intrusive<c10::StorageImpl>(
                                  tag, std::move(bytes), std::move(data), allocator, resizable);
                            });
}

int64_t count_created_storages() { return created_storages; }

struct Mark : c10::BackendMeta {};

void mark(const Tensor& tensor) {
  tensor.unsafeGetTensorImpl()->set_backend_meta(c10::make_intrusive<Mark>());
}

bool is_marked(const Tensor& tensor) {
  return dynamic_cast<const Mark*>(tensor.unsafeGetTensorImpl()->get_backend_meta()) != nullptr;
}

void install_mark_serializer() {
  torch::jit::TensorBackendMetaRegistry(
      c10::kPrivateUse1,
      [](const Tensor& tensor, Entries& entries) {
        if (is_marked(tensor)) {
          entries["marked"] = true;
        }
      },
      [](const Tensor& tensor, Entries& entries) {
        if (entries.contains("marked")) {
          mark(tensor);
        }
      });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(conform_extension, library) {
  library.def("install_host_device", install_host_device);
  library.def("install_storage_creator", install_storage_creator);
  library.def("count_created_storages", count_created_storages);
  library.def("install_mark_serializer", install_mark_serializer);
  library.def("mark", mark);
  library.def("is_marked", is_marked);
}

}  // namespace conform
