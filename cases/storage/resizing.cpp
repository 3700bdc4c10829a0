// resize_, set_, and storages by themselves.

#include <ATen/Context.h>
#include <ATen/ops/empty.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

using at::Tensor;

Tensor prefix(const Tensor& tensor, int64_t length) { return tensor.view({-1}).slice(0, 0, length); }

void resize_bytes(const c10::Storage& storage, size_t bytes) {
  at::detail::getPrivateUse1Hooks().resizePrivateUse1Bytes(storage, bytes);
}

}  // namespace

CONFORM_PROBE(resize_keeps_data) {
  const Tensor host = probe.host_values({12});
  const Tensor tensor = probe.upload(host.view({3, 4}));
  const std::vector<int64_t> sizes = std::map<std::string, std::vector<int64_t>>{
      {"same", {4, 3}},
      {"smaller", {2, 3}},
      {"larger", {5, 4}},
      {"much_larger", {100, 400}}}.at(probe.text("to"));
  probe.step(c10::str("resize_ from [3, 4] to ", at::IntArrayRef(sizes)), [&] { tensor.resize_(sizes); });
  probe.expect_equal(tensor.sizes(), at::IntArrayRef(sizes), "the shape");
  const int64_t kept = std::min<int64_t>(tensor.numel(), 12);
  probe.expect_same(prefix(tensor, kept), prefix(host, kept), "the elements that it had");

  const Tensor neighbour = probe.upload(host);
  const Tensor filling = probe.host_values({sizes.back()}).expand(sizes).contiguous();
  probe.step("writing all of it", [&] { tensor.copy_(filling); });
  probe.expect_same(tensor, filling, "the resized tensor");
  probe.expect_same(neighbour, host, "a tensor allocated after it");
}

CONFORM_PROBE(resize_from_nothing) {
  const Tensor tensor = at::empty({0}, probe.options());
  const Tensor host = probe.host_values({2, 3, 4, 5});
  probe.step("resize_ of an empty tensor, to channels-last");
  tensor.resize_(host.sizes(), at::MemoryFormat::ChannelsLast).copy_(host);
  probe.expect(tensor.is_contiguous(at::MemoryFormat::ChannelsLast), "it is channels-last",
               c10::str("its strides are ", tensor.strides()));
  probe.expect_same(tensor, host, "the tensor");
}

CONFORM_PROBE(resize_grows_in_place) {
  const Tensor host = probe.host_values({8});
  const Tensor base = probe.upload(host);
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it must stay this storage
  const c10::Storage storage = base.storage();
  const Tensor tail = base.slice(0, 6).detach();
  probe.step("resize_ of a view at offset 6, to 4000 elements", [&] { tail.resize_({4000}); });
  probe.expect(storage.nbytes() >= 4006 * sizeof(float), "a handle taken earlier sees 16024 bytes",
               c10::str("it sees ", storage.nbytes()));
  probe.step("writing through the resized view", [&] { tail.slice(0, 0, 2).copy_(host.slice(0, 0, 2)); });
  host.slice(0, 6).copy_(host.slice(0, 0, 2).clone());
  probe.expect_same(base, host, "the base");
}

CONFORM_PROBE(resize_never_shrinks) {
  const Tensor host = probe.host_values({4096});
  const Tensor tensor = probe.upload(host);
  const Tensor alias = tensor.detach();
  const void* address = tensor.const_data_ptr();
  for (const int64_t length : {4096, 4, 0}) {
    probe.step(c10::str("resize_ to ", length), [&] { tensor.resize_({length}); });
    probe.expect(alias.storage().nbytes() >= host.nbytes(), "the storage keeps its size");
    probe.expect_equal(alias.const_data_ptr(), address, "the address");
  }
  probe.expect_same(alias, host, "another tensor on that storage");
}

CONFORM_PROBE(resize_stays_on_device) {
  const Tensor host = probe.host_values({8});
  const Tensor tensor = probe.upload(host);
  if (probe.text("through") == "tensor") {
    probe.step("resize_", [&] { tensor.resize_({4096}); });
  } else {
    probe.step("resizing the storage", [&] { resize_bytes(tensor.storage(), 16384); });
  }
  probe.expect_equal(tensor.storage().device(), probe.device(), "the storage's device");
  probe.expect_equal(probe.guard().getDevice(), probe.other_device(), "the current device");
  probe.expect_same(prefix(tensor, 8), host, "the elements that it had");
}

CONFORM_PROBE(set_aliases) {
  const Tensor host = probe.host_values({4, 6});
  const Tensor base = probe.upload(host);
  const std::string source = probe.text("source");
  const auto rebound = [&](const Tensor& whole) {
    const Tensor tensor = at::empty({0}, whole.options());
    if (source == "tensor") {
      return tensor.set_(whole.t()[2]);
    }
    if (source == "storage") {
      return tensor.set_(whole.storage()).slice(0, 0, 24);
    }
    return source == "strided" ? tensor.set_(whole.storage(), 3, {2, 3}, {1, 6})
                               : tensor.set_(whole.storage(), 3, {2, 3});
  };
  const Tensor found = probe.step("set_", [&] { return rebound(base); });
  probe.expect_same(found, rebound(host), "the rebound tensor");
  const Tensor update = probe.host_values(found.sizes());
  rebound(host).copy_(update);
  probe.step("writing through it", [&] { found.copy_(update); });
  probe.expect_same(base, host, "the storage's first owner");
}

CONFORM_PROBE(set_past_the_end) {
  const Tensor host = probe.host_values({4});
  const Tensor base = probe.upload(host);
  const Tensor tensor = at::empty({0}, probe.options());
  probe.step("set_ with 4000 elements on a storage of 4");
  if (!probe.attempt([&] { tensor.set_(base.storage(), 0, {4000}, {1}); })) {
    probe.expect(base.storage().nbytes() >= tensor.nbytes(),
                 "the storage has grown, since the call was not refused");
  }
  probe.expect_same(base, host, "the elements that it had");
}

CONFORM_PROBE(is_set_to_tells) {
  const Tensor host = probe.host_values({3, 4});
  const Tensor tensor = probe.upload(host);
  probe.step("is_set_to");
  probe.expect_equal(tensor.is_set_to(tensor), true, "whether a tensor is set to itself");
  probe.expect_equal(tensor.is_set_to(tensor.view({3, 4})), true, "whether it is set to its own view");
  probe.expect_equal(tensor.is_set_to(tensor.t()), false, "whether it is set to its transpose");
  probe.expect_equal(tensor.is_set_to(probe.upload(host)), false, "whether it is set to a copy");
}

CONFORM_PROBE(has_storage_resize) {
  const Tensor tensor = at::empty({4}, probe.options());
  probe.step("resizePrivateUse1Bytes");
  if (!probe.is_implemented([&] { resize_bytes(tensor.storage(), 64); })) {
    probe.absent("resizePrivateUse1Bytes is not implemented");
  }
  probe.expect(tensor.storage().nbytes() >= 64, "the storage has grown");
}

CONFORM_PROBE(storage_resize_keeps_prefix) {
  const Tensor host = probe.host_values({16});
  const Tensor tensor = probe.upload(host);
  for (const size_t bytes : {16, 16384}) {
    probe.step(c10::str("resizing the storage to ", bytes, " bytes"),
               [&] { resize_bytes(tensor.storage(), bytes); });
    probe.expect_equal(tensor.storage().nbytes(), bytes, "its size");
    probe.expect_same(tensor.as_strided({4}, {1}), prefix(host, 4), "its first elements");
  }
  probe.step("freeing it and allocating again, as FSDP does");
  resize_bytes(tensor.storage(), 0);
  probe.expect_equal(tensor.storage().nbytes(), size_t{0}, "its size");
  resize_bytes(tensor.storage(), host.nbytes());
  probe.expect_same(tensor.copy_(host), host, "the tensor");
}

CONFORM_PROBE(allocator_copies_data) {
  const Tensor host = probe.host_values({300});
  const Tensor tensor = probe.upload(host);
  probe.read_back(tensor);
  c10::Allocator* allocator = c10::GetAllocator(device_type());
  c10::DataPtr copy;
  probe.step("Allocator::clone");
  if (!probe.is_implemented([&] { copy = allocator->clone(tensor.storage().data(), host.nbytes()); })) {
    probe.skip(SkipKind::not_applicable, "copy_data is not implemented");
  }
  const Tensor other = probe.upload(probe.host_values({300}));
  probe.read_back(other);
  other.storage().set_data_ptr_noswap(std::move(copy));
  probe.expect_same(other, host, "the cloned block");
}

}  // namespace conform
