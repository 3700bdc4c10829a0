#include "harness/shadow/drift.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/view_as_real.h>

#include "harness/numerics/dtypes.h"
#include "harness/numerics/transfer.h"

namespace conform {
namespace {

constexpr size_t kMostModules = 4096;
constexpr size_t kMostStepPoints = 512;
constexpr size_t kMostReadBacks = 200;
/// Stands for any greater drift, and for a NaN on one side.
constexpr float kLargestDrift = 1000;

at::Tensor view_in(const c10::Storage& storage, const at::Tensor& like) {
  // It grows the storage, if the device's has grown.
  at::Tensor view =
      at::empty({0}, like.scalar_type()).set_(storage, like.storage_offset(), like.sizes(), like.strides());
  view = like.is_conj() ? view.conj() : view;
  return like.is_neg() ? view._neg_view() : view;
}

struct Difference {
  float drift = 0;
  bool found_has_nan = false;
  bool only_found_has_nan = false;
};

template <typename Real>
Difference difference_of(const at::Tensor& found, const at::Tensor& expected) {
  const at::Tensor left = found.to(c10::CppTypeToScalarType<Real>()).contiguous();
  const at::Tensor right = expected.to(c10::CppTypeToScalarType<Real>()).contiguous();
  const Real* const device = left.const_data_ptr<Real>();
  const Real* const cpu = right.const_data_ptr<Real>();
  Difference difference;
  double gaps = 0;
  double sizes = 0;
  for (int64_t index = 0, count = left.numel(); index < count; ++index) {
    // A mask's stand-in for infinity would hide all else.
    if (constexpr Real huge = 1e30; std::abs(device[index]) < huge && std::abs(cpu[index]) < huge) {
      const double gap = static_cast<double>(device[index]) - cpu[index];
      gaps += gap * gap;
      sizes += static_cast<double>(cpu[index]) * cpu[index];
    } else if (std::isnan(device[index]) || std::isnan(cpu[index])) {
      difference.found_has_nan = difference.found_has_nan || std::isnan(device[index]);
      difference.only_found_has_nan = difference.only_found_has_nan || !std::isnan(cpu[index]);
      difference.drift =
          std::isnan(device[index]) == std::isnan(cpu[index]) ? difference.drift : kLargestDrift;
    } else if (device[index] != cpu[index] && !(std::abs((device[index] / cpu[index]) - 1) < 0.01)) {
      difference.drift = kLargestDrift;
    }
  }
  const double drift = gaps == 0 ? 0 : std::min<double>(std::sqrt(gaps / sizes), kLargestDrift);
  difference.drift = std::max(difference.drift, static_cast<float>(drift));
  return difference;
}

Difference difference_between(const at::Tensor& found, const at::Tensor& expected) {
  if (found.is_complex()) {
    return difference_between(at::view_as_real(found), at::view_as_real(expected.resolve_conj()));
  }
  if (!found.is_floating_point()) {
    return {found.equal(expected) ? 0.0F : 1.0F};
  }
  return found.scalar_type() == at::kDouble ? difference_of<double>(found, expected)
                                            : difference_of<float>(found, expected.resolve_neg());
}

void raise_to(std::optional<float>& most, std::optional<float> drift) { most = std::max(most, drift); }

/// The CPU drops what the device dropped. A zero in the device's input does not say, and is kept.
at::Tensor dropped_alike(LiveCall& call, const at::Tensor& input) {
  const double kept_share = 1 - call.arguments.at(1).toDouble();
  const at::Tensor is_kept = call.value_of(0).ne(0).logical_or_(download(call.arguments[0].toTensor()).eq(0));
  return input.mul(is_kept).mul_(kept_share == 0 ? 0 : 1 / kept_share);
}

}  // namespace

at::Tensor Drift::copy_of(const at::Tensor& tensor) {
  Storages::Entry* entry = storages_.entry_of(tensor);
  TORCH_CHECK_NOT_IMPLEMENTED(entry != nullptr, "the device's tensors have no storage");
  if (!entry->cpu_copy) {
    const auto count = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
    const bool is_whole =
        tensor.numel() == count && tensor.is_non_overlapping_and_dense() && !has_lazy_bit(tensor);
    const at::Tensor whole = is_whole ? tensor : tensor.as_strided({count}, {1}, 0);
    entry->cpu_copy = at::empty({count}, tensor.scalar_type()).storage();
    if (count > 0) {
      view_in(entry->cpu_copy, whole).copy_(whole);
    }
  }
  return view_in(entry->cpu_copy, tensor);
}

Values Drift::begin(const LiveCall& call) {
  Values arguments;
  for (const c10::IValue& value : call.arguments) {
    const bool is_output = is_written(call.op.schema().arguments()[arguments.size()]);
    arguments.push_back(value.isDevice()      ? c10::IValue(c10::Device(c10::kCPU))
                        : value.isGenerator() ? c10::IValue()
                                              : map_tensors(value, [&](const at::Tensor& tensor) {
                                                  return !tensor.is_cpu() ? copy_of(tensor)
                                                         : is_output      ? host_copy(tensor)
                                                                          : tensor;
                                                }));
  }
  if (const std::optional<int> pins = call.op.schema().argumentIndexWithName("pin_memory")) {
    arguments[*pins] = false;
  }
  return arguments;
}

void Drift::keep(const at::Tensor& tensor, const at::Tensor& values) {
  Storages::Entry* entry = tensor.is_cpu() ? nullptr : storages_.entry_of(tensor);
  if (entry == nullptr || (entry->cpu_copy && entry->cpu_copy.is_alias_of(values.storage()) &&
                           values.strides() == tensor.strides())) {
    return;
  }
  if (!entry->cpu_copy && values.strides() == tensor.strides() && values.storage().use_count() == 1 &&
      values.storage_offset() == tensor.storage_offset() && !has_lazy_bit(tensor) && !has_lazy_bit(values)) {
    entry->cpu_copy = values.storage();
    return;
  }
  if (!entry->cpu_copy) {
    entry->cpu_copy = at::empty({entry->bytes}, at::kByte).zero_().storage();
  }
  view_in(entry->cpu_copy, tensor)
      .copy_(entry->cpu_copy.is_alias_of(values.storage()) ? values.clone() : values);
}

void Drift::take_device_values(LiveCall& call) {
  call.for_each_written([&](const at::Tensor& tensor) { keep(tensor, download(tensor)); });
}

void Drift::forget_written(const LiveCall& call) {
  call.for_each_written([&](const at::Tensor& tensor) {
    if (Storages::Entry* entry = tensor.is_cpu() ? nullptr : storages_.entry_of(tensor)) {
      entry->cpu_copy = {};
    }
  });
}

void Drift::end(LiveCall& call, Values arguments, const Policy& policy) {
  const at::Generator& generator = at::detail::getDefaultCPUGenerator();
  const at::Tensor state = policy.random.empty() ? at::Tensor() : generator.get_state();
  const c10::IValue first = arguments.empty() ? c10::IValue() : arguments.front();
  std::vector<at::Tensor> results;
  try {
    call.op.callBoxed(arguments);
    for (const c10::IValue& value : arguments) {
      for_each_result(value, [&](const c10::IValue& item) { results.push_back(as_tensor(item)); });
    }
    TORCH_CHECK(results.size() == call.results.size());
  } catch (const c10::Error&) {
    ++summary_.restarts;
    take_device_values(call);
    return;
  }
  if (state.defined() && !same_bits(state, generator.get_state())) {
    if (policy.random != "dropout") {
      // The numbers are the device's to draw.
      summary_.restarts += policy.random == "calls" ? 1 : 0;
      take_device_values(call);
      return;
    }
    results = {dropped_alike(call, first.toTensor())};
  }
  bool is_first = true;
  for (size_t index = 0; index < results.size(); ++index) {
    const at::Tensor tensor = as_tensor(call.results[index]);
    if (!tensor.defined() || !results[index].defined()) {
      continue;
    }
    if (tensor.sizes() != results[index].sizes() || tensor.dtype() != results[index].dtype()) {
      summary_.restarts += is_first ? 1 : 0;
      continue;
    }
    if (std::exchange(is_first, false) && tensor.numel() > 0) {
      compare(call, call.value_of(index), results[index]);
    }
    keep(tensor, results[index]);
  }
}

void Drift::compare(LiveCall& call, const at::Tensor& found, const at::Tensor& expected) {
  const Difference difference = difference_between(found, expected);
  const auto note_first = [&](std::optional<CallSite>& first, bool holds) {
    if (holds && !first) {
      first = call.site;
    }
  };
  if (const at::Tensor result = as_tensor(call.results.front()); result.defined() && result.is_cpu()) {
    note_read_back(call.site, found.scalar_type(), difference.drift);
  }
  // A copy may move memory that was never written.
  if (!call.computes) {
    return;
  }
  note_first(summary_.first_nan, difference.found_has_nan);
  note_first(summary_.first_nan_of_device, difference.only_found_has_nan);
  if (!is_inexact(found.scalar_type())) {
    note_first(summary_.first_other_integers, difference.drift > 0 && found.scalar_type() != at::kBool);
    return;
  }
  if (latest_ && (latest_->first.module != call.site.module || latest_->first.step != call.site.step ||
                  latest_->first.backward != call.site.backward)) {
    note_latest();
  }
  latest_.emplace(call.site, difference.drift);
}

void Drift::note_read_back(const CallSite& site, at::ScalarType dtype, float drift) {
  const char* kind = is_inexact(dtype) ? "floats" : dtype == at::kBool ? "booleans" : "integers";
  std::vector<ReadBack>& all = summary_.read_backs;
  const std::string source = all.size() < kMostReadBacks ? site.source : "other lines";
  const auto is_from = [&](const ReadBack& other) {
    return other.kind == kind && (other.source == site.source || other.source == source);
  };
  const auto known = std::ranges::find_if(all, is_from);
  ReadBack& read = known == all.end() ? all.emplace_back(ReadBack{source, kind}) : *known;
  ++read.reads;
  if (drift > 0 && read.differing++ == 0) {
    read.first_step = site.step;
  }
  read.drift = is_inexact(dtype) ? std::max(read.drift, drift) : 0;
}

void Drift::note_latest() {
  const CallSite& site = latest_.value().first;
  const auto add_to = [&](DriftPoint& point) {
    raise_to(site.backward ? point.backward : point.forward, latest_->second);
  };
  if (module_numbers_.size() < kMostModules &&
      module_numbers_.try_emplace(site.module, module_numbers_.size()).second) {
    summary_.by_module.push_back({.module = site.module});
  }
  if (const auto number = module_numbers_.find(site.module); number != module_numbers_.end()) {
    add_to(summary_.by_module[number->second]);
  }
  std::vector<DriftPoint>& steps = summary_.by_step;
  if (steps.empty() || site.step >= steps.back().step + steps_in_a_point_) {
    if (steps.size() == kMostStepPoints) {
      for (size_t index = 0; index < kMostStepPoints / 2; ++index) {
        steps[index] = DriftPoint(steps[2 * index]);
        raise_to(steps[index].forward, steps[(2 * index) + 1].forward);
        raise_to(steps[index].backward, steps[(2 * index) + 1].backward);
      }
      steps.resize(kMostStepPoints / 2);
      steps_in_a_point_ *= 2;
    }
    steps.push_back({.step = site.step});
  }
  add_to(steps.back());
}

const DriftSummary& Drift::summary(bool is_final) {
  if (latest_ && is_final) {
    note_latest();
  }
  return summary_;
}

}  // namespace conform
