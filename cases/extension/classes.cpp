// Torchbind classes that hold or compute with tensors, and the operators that take them.
// Tracing takes an object apart with __obj_flatten__; cases/opaque/torchbind_fakes.py has the fakes.

#include <ATen/core/Tensor.h>
#include <torch/custom_class.h>
#include <torch/library.h>

#include <set>

#include "harness/device/device.h"

namespace conform {
namespace {

using at::Tensor;

template <typename Value>
using Field = std::tuple<std::string, Value>;

struct Scaler : torch::CustomClassHolder {
  Scaler(int64_t whole, int64_t extra) : whole(whole), extra(extra) {}

  Tensor scale(const Tensor& values) const { return values.mul(whole + extra); }
  std::tuple<Field<int64_t>, Field<int64_t>> flatten() const { return {{"whole", whole}, {"extra", extra}}; }

  int64_t whole;
  int64_t extra;
};

struct Holder : torch::CustomClassHolder {
  explicit Holder(Tensor held) : held(std::move(held)) {}

  Tensor get() const { return held; }
  std::tuple<Field<Tensor>> flatten() const { return {Field<Tensor>("held", held)}; }

  Tensor held;
};

/// First in, first out; `spare` stands in when it is empty.
struct Fifo : torch::CustomClassHolder {
  explicit Fifo(Tensor spare) : spare(std::move(spare)) {}

  void push(const Tensor& item) { items.push_back(item); }

  Tensor pop() {
    if (items.empty()) {
      return spare;
    }
    Tensor first = std::move(items.front());
    items.erase(items.begin());
    return first;
  }

  int64_t size() const { return std::ssize(items); }

  std::tuple<Field<Tensor>, Field<std::vector<Tensor>>> flatten() const {
    return {{"spare", spare}, {"items", items}};
  }

  Tensor spare;
  std::vector<Tensor> items;
};

using ScalerPointer = c10::intrusive_ptr<Scaler>;
using FifoPointer = c10::intrusive_ptr<Fifo>;

Tensor scale(const ScalerPointer& scaler, const Tensor& values) { return scaler->scale(values); }

std::tuple<Tensor, Tensor> scale_twice(const ScalerPointer& scaler, const Tensor& values) {
  const Tensor once = scaler->scale(values);
  return {once, scaler->scale(once)};
}

std::vector<Tensor> scale_thrice(const ScalerPointer& scaler, const Tensor& values) {
  const auto [once, twice] = scale_twice(scaler, values);
  return {once, twice, scaler->scale(twice)};
}

void push(const FifoPointer& fifo, const Tensor& item) { fifo->push(item); }
Tensor pop(const FifoPointer& fifo) { return fifo->pop(); }
int64_t size(const FifoPointer& fifo) { return fifo->size(); }

// Not composite, which would serve the Meta key too and leave nothing for the Python kernels to do.
void add_device_kernels(torch::Library& library, c10::DispatchKey key) {
  library.impl("scale", key, scale);
  library.impl("scale_once", key, scale);
  library.impl("scale_twice", key, scale_twice);
  library.impl("scale_thrice", key, scale_thrice);
  library.impl("push", key, push);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(conform_extension, library) {
  library.class_<Scaler>("Scaler")
      .def(torch::init<int64_t, int64_t>())
      .def("scale", &Scaler::scale)
      .def("__obj_flatten__", &Scaler::flatten);
  library.class_<Holder>("Holder")
      .def(torch::init<Tensor>())
      .def("get", &Holder::get)
      .def("__obj_flatten__", &Holder::flatten);
  library.class_<Fifo>("Fifo")
      .def(torch::init<Tensor>())
      .def("push", &Fifo::push)
      .def("pop", &Fifo::pop)
      .def("size", &Fifo::size)
      .def("__obj_flatten__", &Fifo::flatten);

  const std::string scaling = "(__torch__.torch.classes.conform_extension.Scaler scaler, Tensor values) -> ";
  const std::string fifo = "(__torch__.torch.classes.conform_extension.Fifo fifo";
  for (const std::string& schema :
       {"scale" + scaling + "Tensor", "scale_once" + scaling + "Tensor",
        "scale_twice" + scaling + "(Tensor, Tensor)", "scale_thrice" + scaling + "Tensor[]",
        "push" + fifo + ", Tensor item) -> ()", "pop" + fifo + ") -> Tensor", "size" + fifo + ") -> int"}) {
    library.def(schema.c_str());
  }
  for (const c10::DispatchKey key : std::set{c10::DispatchKey::CPU, device_under_test().key}) {
    add_device_kernels(library, key);
  }
}

// Tensors inside an object do not steer dispatch, and these two take no other.
TORCH_LIBRARY_IMPL(conform_extension, BackendSelect, library) {
  library.impl("pop", pop);
  library.impl("size", size);
}

}  // namespace conform
