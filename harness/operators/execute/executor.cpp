#include "harness/operators/execute/executor.h"

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <torch/csrc/autograd/autograd.h>

#include <cstring>
#include <map>

#include "harness/numerics/transfer.h"
#include "harness/operators/execute/filled_memory.h"
#include "harness/operators/execute/tiling.h"

namespace conform {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kResultsCompared = 8;
constexpr int64_t kMostResultElements = int64_t{1} << 25;

class Timed {
 public:
  explicit Timed(Clock::duration& total) : total_(total) {}
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() { total_ += Clock::now() - start_; }

 private:
  Clock::duration& total_;
  Clock::time_point start_ = Clock::now();
};

/// Groups the slots by the buffer that they are views of.
void find_buffers(const Call& call, const std::vector<Slot>& slots, Observation& observation) {
  for (const Slot& slot : slots) {
    const at::Tensor tensor = call.tensor(slot);
    const auto known = std::ranges::find_if(observation.buffers, [&](const Observation::Buffer& buffer) {
      return share_storage(buffer.before, tensor) && buffer.before.dtype() == tensor.dtype();
    });
    observation.arguments.push_back({.buffer = static_cast<size_t>(known - observation.buffers.begin())});
    if (known == observation.buffers.end()) {
      // A plain tensor is uploaded with its shape, since a device may tile its memory by that.
      observation.buffers.push_back({is_plain(tensor) && !has_lazy_bit(tensor) ? tensor : buffer_of(tensor)});
    }
  }
}

at::Tensor surrounded(const at::Tensor& host, uint8_t byte) {
  constexpr int64_t page = 4096;
  const int64_t margin = (static_cast<int64_t>(host.nbytes()) / page + 4) * page;
  const at::Tensor block =
      at::empty({(2 * margin) + static_cast<int64_t>(host.nbytes())}, at::kByte).fill_(byte);
  return at::from_blob(
             block.data_ptr<uint8_t>() + margin, host.sizes(), [block](void* /*data*/) {}, host.options())
      .copy_(host);
}

/// The upstream gradient of a result, in numbers that every floating dtype holds. checks.py has its twin.
at::Tensor upstream_for(at::IntArrayRef sizes, at::ScalarType dtype, size_t position) {
  const at::Tensor values = at::detail::empty_cpu(sizes, at::kFloat);
  auto* const data = values.data_ptr<float>();
  for (int64_t index = 0; index < values.numel(); ++index) {
    const uint32_t mixed = static_cast<uint32_t>(index + 1 + (977 * position)) * 2654435761U;
    data[index] = (static_cast<float>(mixed >> 26U) - 31.5F) / 16;
  }
  const at::Tensor cast = values.to(dtype);
  return cast.is_complex() ? cast.mul(c10::complex<double>(1, 0.5)) : cast;
}

double distance_between(const std::vector<at::Tensor>& left, const std::vector<at::Tensor>& right) {
  double most = 0;
  for (size_t index = 0; index < std::min(left.size(), right.size()); ++index) {
    const at::Tensor& one = left[index];
    const at::Tensor& other = right[index];
    if (one.defined() && other.defined() && !same_bits(one, other)) {
      const bool is_alike = one.sizes() == other.sizes() && one.isnan().equal(other.isnan());
      most = is_alike ? std::max(most, one.to(at::kComplexDouble)
                                           .sub(other.to(at::kComplexDouble))
                                           .abs()
                                           .nan_to_num()
                                           .max()
                                           .item<double>())
                      : std::numeric_limits<double>::infinity();
    }
  }
  return most;
}

}  // namespace

/// The tensors of one invocation on one side.
class Executor::Placement {
 public:
  Placement(const Invocation& invocation, c10::Device device, Clock::duration& bare,
            std::optional<uint8_t> surroundings = std::nullopt, std::optional<Tiling> tiling = std::nullopt)
      : invocation_(invocation),
        call_(invocation.call),
        slots_(call_.slots()),
        device_(device),
        tiling_(tiling),
        bare_(bare) {
    find_buffers(call_, slots_, observation_);
    for (const Observation::Buffer& buffer : observation_.buffers) {
      buffers_.push_back(surroundings ? surrounded(buffer.before, *surroundings) : stage(buffer.before));
    }
    for (size_t index = 0; index < slots_.size(); ++index) {
      tensors_.push_back(place(index));
      versions_.push_back(tensors_.back()._version());
    }
  }

  void call(const Twin* twin) {
    results_.clear();
    observation_.results.clear();
    Call staged = call_;
    for (size_t index = 0; index < slots_.size(); ++index) {
      staged.replace(slots_[index], tensors_[index]);
    }
    for (c10::IValue& value : staged.arguments) {
      // A kernel may change a list in place, as the CPU fallback does.
      value = value.isDevice() ? c10::IValue(device_)
              : value.isList() ? c10::IValue(value.toList().copy())
                               : value;
    }
    {
      const Timed timed(bare_);
      twin != nullptr ? twin->call(call_.op, staged.arguments) : call_.op.callBoxed(staged.arguments);
    }
    for (size_t index = 0; index < staged.arguments.size(); ++index) {
      const bool may_alias = call_.op.schema().returns().at(index).alias_info() != nullptr;
      for_each_result(staged.arguments[index], [&](const c10::IValue& value) {
        const at::Tensor& result = results_.emplace_back(as_tensor(value));
        const bool has_device = value.isTensor() && result.defined();
        observation_.results.push_back(
            {.device = has_device ? std::optional(result.device()) : std::nullopt, .may_alias = may_alias});
      });
    }
    for (size_t index = 0; index < slots_.size(); ++index) {
      observation_.arguments[index].version_changed = tensors_[index]._version() != versions_[index];
    }
  }

  /// The call, and then the gradients.
  void carry_out(const Twin* twin, const Around& around) {
    const auto action = [&] {
      call(twin);
      if (!invocation_.leaves.empty()) {
        gradients_ = gradients_from(results_, /*has_graph=*/invocation_.second_derivatives);
      }
      if (invocation_.second_derivatives) {
        gradients_ = gradients_from(gradients_, /*has_graph=*/false);
      }
    };
    around ? around(action) : action();
  }

  void choose_period(const Observation* cpu) {
    const c10::AutoGradMode no_grad(false);
    std::vector<at::Tensor> tensors = results_;
    tensors.insert(tensors.end(), gradients_.begin(), gradients_.end());
    tensors.insert(tensors.end(), buffers_.begin(), buffers_.end());
    std::vector<at::Tensor> expected;
    if (cpu != nullptr) {
      expected = cpu->result_values();
      expected.insert(expected.end(), cpu->gradients.begin(), cpu->gradients.end());
      std::ranges::transform(cpu->buffers, std::back_inserter(expected), &Observation::Buffer::after);
    }
    const Timed timed(bare_);
    const Period period = farthest_period(tensors, std::move(expected), tiling_.value());
    observation_.period_start = period.start;
    for (size_t index = 0; index < tensors.size(); ++index) {
      if (period.values[index].defined()) {
        periods_[tensors[index].unsafeGetTensorImpl()] = period.values[index];
      }
    }
  }

  std::vector<at::Tensor> result_values() {
    std::vector<at::Tensor> values(results_.size());
    std::ranges::transform(results_, values.begin(),
                           [&](const at::Tensor& result) { return download(result); });
    return values;
  }

  Observation collect(bool has_storage) && {
    const c10::AutoGradMode no_grad(false);
    for (size_t index = 0; index < results_.size(); ++index) {
      observation_.results[index].value = download(results_[index]);
      observation_.results[index].shares = has_storage ? sharing(index) : std::nullopt;
    }
    for (const at::Tensor& gradient : gradients_) {
      observation_.gradients.push_back(download(gradient));
    }
    if (invocation_.writes_through) {
      overwrite_results();
    }
    std::vector<bool> known(buffers_.size());
    for (size_t index = 0; index < slots_.size(); ++index) {
      Observation::Argument& argument = observation_.arguments[index];
      const at::Tensor& tensor = tensors_[index];
      argument.returned =
          call_.is_written(slots_[index].argument) &&
          std::ranges::any_of(results_, [&](const at::Tensor& result) { return result.is_same(tensor); });
      if (argument.returned && tensor.is_same(buffers_[argument.buffer])) {
        known[argument.buffer] = true;
      }
    }
    for (size_t index = 0; index < buffers_.size(); ++index) {
      auto& [before, after] = observation_.buffers[index];
      after = known[index]                                    ? at::Tensor()
              : invocation_.find_read_only(before) != nullptr ? before
                                                              : download(buffers_[index]);
    }
    return std::move(observation_);
  }

 private:
  std::vector<at::Tensor> gradients_from(const std::vector<at::Tensor>& results, bool has_graph) {
    std::vector<at::Tensor> outputs;
    std::vector<at::Tensor> upstream;
    for (const at::Tensor& result : results) {
      if (result.defined() && result.requires_grad()) {
        std::vector<int64_t> sizes = result.sizes().vec();
        if (tiling_) {
          std::ranges::replace(sizes, tiling_->length, tiling_->period);
        }
        upstream.push_back(upload_upstream(upstream_for(sizes, result.scalar_type(), outputs.size())));
        outputs.push_back(result);
      }
    }
    TORCH_CHECK(!outputs.empty(), "no result has a derivative");
    std::vector<at::Tensor> leaves;
    leaves.reserve(invocation_.leaves.size());
    for (const size_t leaf : invocation_.leaves) {
      leaves.push_back(tensors_[leaf]);
    }
    const Timed timed(bare_);
    return torch::autograd::grad(outputs, leaves, upstream, has_graph, has_graph, /*allow_unused=*/true);
  }

  at::Tensor stage(const at::Tensor& buffer) {
    const Invocation::ReadOnly* input = invocation_.find_read_only(buffer);
    if (input != nullptr && device_.is_cpu()) {
      return buffer;
    }
    if (input == nullptr || !input->uploaded.defined()) {
      return upload(buffer);
    }
    return input->uploaded.sizes() == buffer.sizes() ? input->uploaded : input->uploaded.view(buffer.sizes());
  }

  at::Tensor upload(const at::Tensor& host) {
    const Timed timed(bare_);
    return tiling_ ? upload_tiled(host, *tiling_, device_) : conform::upload(host, device_);
  }

  at::Tensor download(const at::Tensor& tensor) {
    if (!tensor.defined()) {
      return tensor;
    }
    if (const auto period = periods_.find(tensor.unsafeGetTensorImpl()); period != periods_.end()) {
      return period->second;
    }
    TORCH_CHECK(tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested(),
                "a result is not a dense tensor");
    TORCH_CHECK(call_.is_live || tensor.numel() <= kMostResultElements, "a result has the sizes ",
                tensor.sizes());
    if (tensor.is_cpu() && tensor.is_contiguous() && !has_lazy_bit(tensor) && !tensor._is_zerotensor() &&
        !invocation_.writes_through) {
      return tensor.requires_grad() ? tensor.detach() : tensor;
    }
    const Timed timed(bare_);
    return conform::download(tensor);
  }

  at::Tensor place(size_t index) {
    const at::Tensor host = call_.tensor(slots_[index]);
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (call_.tensor(slots_[earlier]).is_same(host)) {
        return tensors_[earlier];
      }
    }
    const size_t buffer = observation_.arguments[index].buffer;
    const at::Tensor tensor = host.is_same(observation_.buffers[buffer].before)
                                  ? buffers_[buffer]
                                  : view_like(buffers_[buffer], host);
    const bool is_leaf = std::ranges::find(invocation_.leaves, index) != invocation_.leaves.end();
    return is_leaf ? tensor.detach().requires_grad_() : tensor;
  }

  at::Tensor upload_upstream(const at::Tensor& upstream) {
    if (invocation_.upstream == LayoutKind::swapped && upstream.dim() >= 2) {
      return upload(upstream.mT()).mT();
    }
    if (invocation_.upstream == LayoutKind::broadcast && upstream.dim() >= 1 && upstream.numel() > 0) {
      return upload(upstream.narrow(0, 0, 1)).expand(upstream.sizes());
    }
    return upload(upstream);
  }

  std::optional<size_t> sharing(size_t index) const {
    const at::Tensor& result = results_[index];
    if (!result.defined() || result.numel() == 0) {
      return std::nullopt;
    }
    for (size_t other = 0; other < buffers_.size() + std::min(index, kResultsCompared); ++other) {
      const at::Tensor& tensor =
          other < buffers_.size() ? buffers_[other] : results_[other - buffers_.size()];
      if (tensor.defined() && share_storage(result, tensor)) {
        return other;
      }
    }
    return std::nullopt;
  }

  void overwrite_results() {
    for (const at::Tensor& result : results_) {
      if (result.defined() && at::has_internal_overlap(result) != at::MemOverlap::Yes) {
        result.copy_(
            at::empty(result.sizes(), result.dtype()).fill_(result.scalar_type() == at::kBool ? 0 : 42));
      }
    }
  }

  const Invocation& invocation_;
  const Call& call_;
  std::vector<Slot> slots_;
  c10::Device device_;
  std::optional<Tiling> tiling_;
  Clock::duration& bare_;

  Observation observation_;
  std::vector<at::Tensor> buffers_;
  std::vector<at::Tensor> tensors_;
  std::vector<int64_t> versions_;
  std::vector<at::Tensor> results_;
  std::vector<at::Tensor> gradients_;
  std::map<const c10::TensorImpl*, at::Tensor> periods_;  ///< Of the tensors that have the long axis.
};

Observation Executor::run(const Invocation& invocation, const Twin* twin, c10::Device device,
                          bool has_storage, const Around& around) {
  Placement placement(invocation, device, bare_);
  placement.carry_out(twin, around);
  return std::move(placement).collect(has_storage);
}

Observation Executor::run_tiled(const Invocation& invocation, const Twin* twin, c10::Device device,
                                bool has_storage, const Observation* expected, const Around& around) {
  Placement placement(invocation, device, bare_, std::nullopt, invocation.tiling);
  placement.carry_out(twin, around);
  placement.choose_period(expected);
  return std::move(placement).collect(has_storage);
}

Observation Executor::run_repeatedly(const Invocation& invocation, const Target& target,
                                     const std::vector<at::Tensor>& expected, const Around& around) {
  Placement placement(invocation, target.device, bare_);
  std::vector<at::Tensor> farthest;
  double distance = 0;
  std::vector<int64_t> allocated;
  for (int64_t repeat = 0; repeat < invocation.repeats; ++repeat) {
    around([&] { placement.call(nullptr); });
    std::vector<at::Tensor> values = placement.result_values();
    if (const double found = distance_between(expected, values); found > distance) {
      distance = found;
      farthest = std::move(values);
    }
    allocated.push_back(target.allocated_bytes && !invocation.two_threads ? target.allocated_bytes() : 0);
  }
  Observation observation = std::move(placement).collect(target.has_storage);
  for (size_t index = 0; index < std::min(farthest.size(), observation.results.size()); ++index) {
    observation.results[index].value = farthest[index];
  }
  // A cache fills, and late frees catch up; only a leak grows with every call.
  if (std::ranges::adjacent_find(allocated, std::greater_equal()) == allocated.end()) {
    observation.leaked_bytes = (allocated.back() - allocated.front()) / (invocation.repeats - 1);
  }
  return observation;
}

Observation Executor::run_surrounded(const Invocation& invocation, const Twin* twin, uint8_t byte) {
  Placement placement(invocation, c10::kCPU, bare_, byte);
  const FilledMemory filled(byte);
  placement.carry_out(twin, nullptr);
  return std::move(placement).collect(/*has_storage=*/true);
}

Observation Executor::stated(const Call& call) {
  Observation observation;
  find_buffers(call, call.slots(), observation);
  for (Observation::Buffer& buffer : observation.buffers) {
    buffer.after = buffer.before;
  }
  for (const c10::IValue& value : call.returns.value_or(Values())) {
    observation.results.push_back({.value = as_tensor(value).contiguous()});
  }
  return observation;
}

std::vector<at::Tensor> Observation::result_values() const {
  std::vector<at::Tensor> values(results.size());
  std::ranges::transform(results, values.begin(), &Returned::value);
  return values;
}

bool Observation::has_changed_inputs() const {
  return std::ranges::any_of(buffers, [](const Buffer& buffer) {
    return !buffer.after.defined() || !same_bits(buffer.after, buffer.before);
  });
}

at::Tensor Observation::argument_value(const Call& call, const std::vector<Slot>& slots, size_t slot) const {
  const Buffer& buffer = buffers[arguments[slot].buffer];
  const at::Tensor tensor = call.tensor(slots[slot]);
  if (tensor.is_same(buffer.before) || !buffer.after.defined()) {
    return buffer.after;
  }
  return view_like(buffer.after, tensor).resolve_conj().resolve_neg().contiguous();
}

}  // namespace conform
