// The Probe API for Python probes; _native.pyi describes it.

#include "harness/probe/probe.h"

#include <nlohmann/json.hpp>
#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/layout.h"
#include "harness/probe/child.h"
#include "harness/python/bindings/python_runtime.h"

namespace conform {
namespace {

using namespace pybind11::literals;
using Sizes = std::vector<int64_t>;
// A backend's own threads may need the interpreter while we wait for the device.
using Unlocked = py::call_guard<py::gil_scoped_release>;

py::object from_json(const nlohmann::json& value) {
  return py::module_::import("json").attr("loads")(value.dump());
}

void bind_errors(py::module_& module) {
  py::register_local_exception<HarnessError>(module, "HarnessError", PyExc_BaseException);
  static const py::handle ended =
      py::exception<ProbeEnded>(module, "ProbeEnded", PyExc_BaseException).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const ProbeEnded&) {
      PyErr_SetNone(ended.ptr());
    } catch (const HarnessError&) {
      throw;
    } catch (const py::builtin_exception& error) {
      error.set_error();
    } catch (...) {
      // Keeps the type that PyTorch itself would give, such as NotImplementedError.
      torch::translate_exception_to_python(std::current_exception());
    }
  });
}

void bind_context(py::class_<Probe>& probe) {
  probe.def_property_readonly("parameters", [](const Probe& self) { return from_json(self.parameters()); })
      .def("text", [](const Probe& self, const std::string& key) { return self.text(key); })
      .def("integer", &Probe::integer)
      .def("number", &Probe::number)
      .def("flag", &Probe::flag)
      .def("sizes", &Probe::sizes, "key"_a = "sizes")
      .def("dtype", &Probe::dtype, "key"_a = "dtype")
      .def_property_readonly("device", &Probe::device)
      .def_property_readonly("other_device", &Probe::other_device)
      .def_property_readonly("devices", &Probe::devices)
      .def_property_readonly("name", [](const Probe& /*self*/) { return device_under_test().name(); })
      .def_property_readonly("module",
                             [](const Probe& /*self*/) -> py::object {
                               return py::module_::import("torch").attr(device_under_test().name().c_str());
                             })
      .def("has", &Probe::has)
      .def_property_readonly("seed", &Probe::seed)
      .def_property_readonly("scratch",
                             [](const Probe& self) {
                               return py::module_::import("pathlib").attr("Path")(self.scratch().string());
                             })
      .def_property_readonly("source",
                             [](const Probe& self) {
                               const BackendSource& source = self.backend().source();
                               return py::dict("libraries"_a = source.libraries, "modules"_a = source.modules,
                                               "entry_points"_a = source.entry_points, "init"_a = source.init,
                                               "name"_a = source.name, "compiler"_a = source.compiler);
                             })
      .def(
          "load_backend", [](const Probe& self) { self.backend().load(); }, Unlocked())
      .def("initialize_backend", [](const Probe& self) { self.backend().initialize(); }, Unlocked());
}

void bind_inputs(py::class_<Probe>& probe) {
  for (const auto& [name, make] :
       {std::pair{"host_values", &Probe::host_values}, std::pair{"host_small", &Probe::host_small},
        std::pair{"host_normal", &Probe::host_normal}}) {
    probe.def(
        name,
        [make = make](Probe& self, const Sizes& sizes, at::ScalarType dtype) {
          return (self.*make)(sizes, dtype);
        },
        "sizes"_a, "dtype"_a = at::kFloat);
  }
  probe
      .def(
          "upload",
          [](Probe& self, const at::Tensor& host, std::optional<c10::Device> device) {
            self.backend().runtime().initialize_module();
            return self.upload(host, device ? *device : self.device());
          },
          "host"_a, "device"_a = py::none(), Unlocked())
      .def("read_back", &Probe::read_back, Unlocked());
}

void bind_checks(py::class_<Probe>& probe) {
  probe
      .def("step",
           [](Probe& self, std::string label) {
             self.step(std::move(label));
             return py::module_::import("contextlib").attr("nullcontext")();
           })
      .def(
          "expect",
          [](Probe& self, const py::object& holds, const std::string& claim, const std::string& found) {
            self.expect(py::bool_(holds), claim, found);
          },
          "holds"_a, "claim"_a, "found"_a = "")
      .def("expect_equal",
           [](Probe& self, const py::object& found, const py::object& expected, const std::string& what) {
             self.expect(found.equal(expected), what + " is " + std::string(py::repr(expected)),
                         what + " is " + std::string(py::repr(found)));
           })
      .def("expect_same", &Probe::expect_same, Unlocked())
      .def(
          "expect_close",
          [](Probe& self, const at::Tensor& found, const at::Tensor& expected, const std::string& what,
             bool accumulated) {
            self.expect_close(found, expected, what,
                              accumulated ? Tolerance::accumulated : Tolerance::elementwise);
          },
          "found"_a, "expected"_a, "what"_a, py::kw_only(), "accumulated"_a = false, Unlocked())
      .def("expect_on", &Probe::expect_on)
      .def("expect_raises", &Probe::expect_raises, "label"_a, "action"_a, "type"_a = "")
      .def(
          "fail",
          [](Probe& self, const std::string& expected, const std::string& found, const std::string& hint) {
            self.fail({.expected = expected, .found = found, .hint = hint});
          },
          "expected"_a, "found"_a, "hint"_a = "")
      .def("attempt", &Probe::attempt)
      .def("is_implemented", &Probe::is_implemented)
      .def(
          "in_child",
          [](Probe& self, const std::function<bool()>& is_right) {
            constexpr std::array kKinds = {"right", "wrong", "raised", "died", "stuck"};
            const ChildEnd end = run_in_child(self.backend().runtime(), is_right);
            return std::pair(kKinds.at(static_cast<size_t>(end.kind)), printable(end.text));
          },
          Unlocked())
      .def("absent", &Probe::absent)
      .def("unsupported", &Probe::unsupported)
      .def("present", &Probe::present)
      .def("skip", [](Probe& self, const std::string& kind, const std::string& reason) {
        const std::optional<SkipKind> parsed = parse_name<SkipKind>(kind);
        if (!parsed) {
          throw HarnessError("there is no kind of skip named " + kind);
        }
        self.skip(*parsed, reason);
      });
}

}  // namespace

void bind_probe(py::module_& module) {
  bind_errors(module);

  py::class_<Raised>(module, "Raised")
      .def_readonly("type", &Raised::type)
      .def_readonly("message", &Raised::message)
      .def_property_readonly("says_unimplemented", &says_unimplemented)
      .def("__str__", &Raised::text);

  py::class_<Layout>(module, "Layout")
      .def(py::init([](const std::string& name, const Sizes& sizes) { return layout_named(name, sizes); }))
      .def_readonly("parent_sizes", &Layout::parent_sizes)
      .def("view", [](const Layout& self, const at::Tensor& parent) { return self.view(parent); })
      .def("__str__", &Layout::describe);

  py::class_<Probe> probe(module, "Probe");
  bind_context(probe);
  bind_inputs(probe);
  bind_checks(probe);
}

}  // namespace conform
