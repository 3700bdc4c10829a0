// Tensors whose counts of elements or bytes do not fit 32 bits.

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/index_put.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

constexpr int64_t k2To31 = int64_t{1} << 31;
constexpr int64_t kLength = 2 * k2To31 + 4096;
constexpr int64_t kWindow = 16;
/// Windows across the start, both boundaries and the end.
constexpr std::array<int64_t, 4> kPlaces = {0, k2To31 - 8, 2 * k2To31 - 8, kLength - kWindow};

at::Tensor allocate(Probe& probe) {
  at::Tensor tensor;
  probe.step("allocating just over 4 GiB");
  if (const std::optional<Raised> raised =
          probe.attempt([&] { tensor = at::empty({kLength}, probe.options(at::kChar)); })) {
    probe.skip(SkipKind::not_applicable, "the device has no room: " + raised->text());
  }
  return tensor;
}

at::Tensor window(const at::Tensor& tensor, int64_t place) { return tensor.slice(0, place, place + kWindow); }

/// Writes other values in each window, and returns them.
at::Tensor mark(Probe& probe, const at::Tensor& tensor) {
  const at::Tensor marks = probe.host_small({kPlaces.size(), kWindow}, at::kChar);
  for (int64_t index = 0; index < marks.size(0); ++index) {
    window(tensor, kPlaces.at(index)).copy_(marks[index]);
  }
  return marks;
}

void expect_marks(Probe& probe, const at::Tensor& tensor, const at::Tensor& marks) {
  for (int64_t index = 0; index < marks.size(0); ++index) {
    probe.expect_same(window(tensor, kPlaces.at(index)), marks[index],
                      c10::str("the elements from ", kPlaces.at(index)));
  }
}

}  // namespace

CONFORM_PROBE(large_offsets) {
  const at::Tensor tensor = allocate(probe);
  const at::Tensor marks = probe.step("writing at large offsets", [&] { return mark(probe, tensor); });
  expect_marks(probe, tensor, marks);
  probe.step("writing a view of two elements with a stride above 2^32");
  tensor.as_strided({2}, {kPlaces.back()}, 1).copy_(probe.upload(at::full({2}, 50, at::kChar)));
  marks[0][1] = 50;
  marks[3][1] = 50;
  expect_marks(probe, tensor, marks);
}

CONFORM_PROBE(large_transfers) {
  const at::Tensor tensor = allocate(probe);
  const at::Tensor host = at::empty({kLength}, at::kChar);
  const at::Tensor sent = mark(probe, host);
  probe.step("uploading all of it", [&] { tensor.copy_(host); });
  expect_marks(probe, tensor, sent);
  const at::Tensor changed = mark(probe, tensor);
  probe.step("downloading all of it", [&] { host.copy_(tensor); });
  expect_marks(probe, host, changed);
}

CONFORM_PROBE(large_kernels) {
  const at::Tensor tensor = allocate(probe);
  const at::Tensor marks = mark(probe, tensor);
  const std::string kernel = probe.text("kernel");
  probe.step(kernel + " over all of it");
  if (kernel == "fill") {
    tensor.fill_(77);
    marks.fill_(77);
  } else if (kernel == "add") {
    tensor.add_(tensor);
    marks.add_(marks);
  } else {
    const at::Tensor last_row = probe.upload(at::full({1}, kLength / kWindow - 1, at::kLong));
    at::Tensor rows = tensor.view({-1, kWindow});
    at::index_put_(rows, c10::List<std::optional<at::Tensor>>({last_row}),
                   probe.upload(at::full({kWindow}, 77, at::kChar)));
    marks[3].fill_(77);
  }
  expect_marks(probe, tensor, marks);
}

}  // namespace conform
