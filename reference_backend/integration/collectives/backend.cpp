#include "reference_backend/integration/collectives/backend.h"

#ifdef OPENREG_TORCH_HAS_DISTRIBUTED

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "reference_backend/integration/collectives/staging.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/parts.h"

namespace openreg::reference {
namespace {

using at::Tensor;
using c10d::OpType;
using Tensors = std::vector<Tensor>;
using Lists = std::vector<Tensors>;
using Pending = c10::intrusive_ptr<c10d::Work>;

const Staging& staging() { return *installed().staging; }

class Work : public c10d::Work {
 public:
  Work(int rank, OpType type, Tensors outputs, runtime::Stream side)
      : c10d::Work(rank, type), outputs_(std::move(outputs)), side_(side) {
    delivered_.record(side);
  }

  bool isCompleted() override { return delivered_.query(); }
  Tensors result() override { return outputs_; }
  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    return staging().future_of(outputs_, side_);
  }

  /// With no output, as in a barrier or a send, it is the host that must wait.
  void synchronize() override {
    outputs_.empty() ? delivered_.synchronize() : staging().join(delivered_, device_at(side_.device));
  }

  bool wait(std::chrono::milliseconds /*timeout*/) override {
    synchronize();
    return true;
  }

 private:
  Tensors outputs_;
  runtime::Stream side_;
  runtime::Event delivered_;
};

/// The host tensors of one collective.
class Exchange {
 public:
  Tensor read(const Tensor& input) {
    note_device(input);
    return inputs_.emplace_back(staging().download(input));
  }

  Tensor write(const Tensor& output) {
    note_device(output);
    return deliveries_.emplace_back(Delivery{at::empty(output.sizes(), output.dtype()), output}).host;
  }

  Tensor update(const Tensor& tensor) {
    return deliveries_.emplace_back(Delivery{read(tensor), tensor}).host;
  }

  template <typename Item>
  std::vector<Item> read(const std::vector<Item>& items) {
    return c10::fmap(items, [this](const Item& item) { return read(item); });
  }

  template <typename Item>
  std::vector<Item> write(const std::vector<Item>& items) {
    return c10::fmap(items, [this](const Item& item) { return write(item); });
  }

  Tensors update(const Tensors& tensors) {
    return c10::fmap(tensors, [this](const Tensor& tensor) { return update(tensor); });
  }

  c10::Device device() const { return device_.value_or(device_at(resolve_index(-1))); }

  Pending deliver(int rank, OpType type, runtime::Stream side, const Pending& on_hosts) {
    // A backend for the CPU may hold no more than the address of what it sends.
    staging().deliver(side, [on_hosts, kept = inputs_] { on_hosts->wait(); }, deliveries_);
    return c10::make_intrusive<Work>(
        rank, type, c10::fmap(deliveries_, [](const Delivery& delivery) { return delivery.output; }), side);
  }

 private:
  void note_device(const Tensor& tensor) {
    TORCH_CHECK(tensor.is_privateuseone() && tensor.device() == device_.value_or(tensor.device()),
                "openreg: the tensors of a collective must be on one of its devices, but one is on ",
                tensor.device());
    device_ = tensor.device();
  }

  std::optional<c10::Device> device_;
  Tensors inputs_;
  std::vector<Delivery> deliveries_;
};

// PyTorch 2.14 renames several of these, and forwards to the older names.
class Backend : public c10d::Backend {
 public:
  explicit Backend(c10::intrusive_ptr<c10d::Backend> hosts)
      : c10d::Backend(hosts->getRank(), hosts->getSize()), hosts_(std::move(hosts)) {}

  // NOLINTNEXTLINE(readability-const-return-type)
  const std::string getBackendName() const override { return "openreg"; }

  Pending broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    Exchange exchange;
    Tensors hosts = exchange.update(tensors);
    return finish(exchange, OpType::BROADCAST, hosts_->broadcast(hosts, options));
  }

  Pending allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    Exchange exchange;
    Tensors hosts = exchange.update(tensors);
    return finish(exchange, OpType::ALLREDUCE, hosts_->allreduce(hosts, options));
  }

  Pending allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override {
    Exchange exchange;
    Tensors hosts = exchange.update(tensors);
    return finish(exchange, OpType::ALLREDUCE_COALESCED, hosts_->allreduce_coalesced(hosts, options));
  }

  Pending reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    Exchange exchange;
    Tensors hosts = options.rootRank == getRank() ? exchange.update(tensors) : exchange.read(tensors);
    return finish(exchange, OpType::REDUCE, hosts_->reduce(hosts, options));
  }

  Pending allgather(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override {
    return apart(OpType::ALLGATHER, &c10d::Backend::allgather, outputs, inputs, options);
  }

  Pending _allgather_base(Tensor& output, Tensor& input, const c10d::AllgatherOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return allgather_into_tensor_coalesced(outputs, inputs, options);
  }

  Pending allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::AllgatherOptions& options) override {
    return flat(OpType::_ALLGATHER_BASE, &c10d::Backend::allgather_into_tensor_coalesced, outputs, inputs,
                options);
  }

  Pending gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override {
    return apart(OpType::GATHER, &c10d::Backend::gather, outputs, inputs, options);
  }

  Pending scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions& options) override {
    return apart(OpType::SCATTER, &c10d::Backend::scatter, outputs, inputs, options);
  }

  Pending reduce_scatter(Tensors& outputs, Lists& inputs,
                         const c10d::ReduceScatterOptions& options) override {
    return apart(OpType::REDUCE_SCATTER, &c10d::Backend::reduce_scatter, outputs, inputs, options);
  }

  Pending _reduce_scatter_base(Tensor& output, Tensor& input,
                               const c10d::ReduceScatterOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return reduce_scatter_tensor_coalesced(outputs, inputs, options);
  }

  Pending reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                          const c10d::ReduceScatterOptions& options) override {
    return flat(OpType::_REDUCE_SCATTER_BASE, &c10d::Backend::reduce_scatter_tensor_coalesced, outputs,
                inputs, options);
  }

  Pending alltoall_base(Tensor& output, Tensor& input, std::vector<int64_t>& output_splits,
                        std::vector<int64_t>& input_splits, const c10d::AllToAllOptions& options) override {
    return apart(OpType::ALLTOALL_BASE, &c10d::Backend::alltoall_base, output, input, output_splits,
                 input_splits, options);
  }

  Pending send(Tensors& tensors, int peer, int tag) override {
    Exchange exchange;
    Tensors hosts = exchange.read(tensors);
    return finish(exchange, OpType::SEND, hosts_->send(hosts, peer, tag));
  }

  Pending recv(Tensors& tensors, int peer, int tag) override {
    Exchange exchange;
    Tensors hosts = exchange.write(tensors);
    return finish(exchange, OpType::RECV, hosts_->recv(hosts, peer, tag));
  }

  Pending barrier(const c10d::BarrierOptions& options) override {
    Exchange exchange;
    return finish(exchange, OpType::BARRIER, hosts_->barrier(options));
  }

  void shutdown() override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [device, side] : sides_) {
      runtime::synchronize(side);
    }
  }

 private:
  /// A collective whose outputs are other tensors than its inputs.
  template <typename Collective, typename Outputs, typename Inputs, typename... Options>
  Pending apart(OpType type, Collective collective, Outputs& outputs, Inputs& inputs, Options&... options) {
    Exchange exchange;
    Inputs host_inputs = exchange.read(inputs);
    Outputs host_outputs = exchange.write(outputs);
    return finish(exchange, type, std::invoke(collective, *hosts_, host_outputs, host_inputs, options...));
  }

  /// The same, for one that takes the ranks' parts stacked or joined alike.
  template <typename Collective, typename Options>
  Pending flat(OpType type, Collective collective, Tensors& outputs, Tensors& inputs, Options& options) {
    const auto flatten = [](const Tensor& host) { return host.view(-1); };
    Exchange exchange;
    Tensors host_inputs = c10::fmap(exchange.read(inputs), flatten);
    Tensors host_outputs = c10::fmap(exchange.write(outputs), flatten);
    return finish(exchange, type, std::invoke(collective, *hosts_, host_outputs, host_inputs, options));
  }

  Pending finish(Exchange& exchange, OpType type, const Pending& on_hosts) {
    const std::scoped_lock lock(mutex_);
    const c10::DeviceIndex device = exchange.device().index();
    if (!sides_.contains(device)) {
      sides_[device] = runtime::next_stream(device);
    }
    return exchange.deliver(getRank(), type, sides_[device], on_hosts);
  }

  c10::intrusive_ptr<c10d::Backend> hosts_;
  std::mutex mutex_;
  std::map<c10::DeviceIndex, runtime::Stream> sides_;  ///< Collectives overlap with the user's streams.
};

}  // namespace

void attach_collectives(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const auto hosts = torch::jit::pop(*stack).toCustomClass<c10d::ProcessGroup>();
  const auto group = torch::jit::pop(*stack).toCustomClass<c10d::ProcessGroup>();
  group->setBackend(c10::kPrivateUse1, c10d::ProcessGroup::BackendType::CUSTOM,
                    c10::make_intrusive<Backend>(hosts->getBackend(c10::kCPU)));
}

}  // namespace openreg::reference

#else

void openreg::reference::attach_collectives(const c10::OperatorHandle& /*op*/, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "openreg: this PyTorch was built without torch.distributed");
}

#endif
