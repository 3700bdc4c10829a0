#include "harness/operators/record/workload_recorder.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/util/hash.h>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <fstream>

#include "harness/base/errors.h"
#include "harness/catalog/operators/workload_file.h"
#include "harness/operators/execute/call_observer.h"
#include "harness/operators/record/summarize_call.h"

namespace conform {
namespace {

using nlohmann::json;

constexpr size_t kMostAlike = 2;
constexpr int64_t kUsesReadWhole = 128;
constexpr int64_t kMostAlwaysRead = int64_t{1} << 18;
constexpr size_t kMostKeptBytes = size_t{1} << 30U;
constexpr size_t kNodesRemembered = size_t{1} << 18U;
constexpr size_t kCountsBytes = kMostDistinctCalls * sizeof(CallCounts);

/// Two hashes of a call, with no value of a tensor in them. Calls that are `alike` differ only in lengths of
/// one order of magnitude, as when a cache grows by a token.
struct Signature {
  size_t exact = 0;
  size_t alike = 0;

  void add(size_t word) {
    exact = c10::hash_combine(exact * 0x9e3779b97f4a7c15ULL, word);
    alike = c10::hash_combine(alike * 0x9e3779b97f4a7c15ULL, word);
  }

  void add_length(int64_t length) {
    constexpr int64_t small = 8;
    const size_t before = exact;
    add(length < small ? length : small + std::bit_width(static_cast<uint64_t>(length)));
    exact = c10::hash_combine(before * 0x9e3779b97f4a7c15ULL, length);
  }

  void add_tensor(const at::Tensor& tensor) {
    add(tensor.key_set().raw_repr());
    if (!tensor.defined() || !tensor.is_cpu() || tensor.layout() != at::kStrided || tensor.is_nested() ||
        tensor.key_set().has(c10::DispatchKey::Python)) {
      return;
    }
    add((static_cast<size_t>(tensor.scalar_type()) * 4) + (tensor.requires_grad() ? 2 : 0) +
        (tensor.storage_offset() > 0 ? 1 : 0));
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      add_length(tensor.size(dim));
      exact = c10::hash_combine(exact, tensor.stride(dim));
    }
    add(tensor.is_contiguous() ? 1 : 0);
  }

  void add_value(const c10::IValue& value) {
    if (value.isTensor()) {
      add_tensor(value.toTensor());
    } else if (value.isInt()) {
      add_length(value.toInt());
    } else if (value.isList()) {
      add(value.toListRef().size());
      std::ranges::for_each(value.toListRef(), [&](const c10::IValue& item) { add_value(item); });
    } else if (value.isDouble()) {
      // A learning rate may change at every step.
      add(value.toDouble() == 0 ? 0 : value.toDouble() == 1 ? 1 : 2);
    } else {
      add(value.isString()                   ? std::hash<std::string>()(value.toStringRef())
          : value.isBool() && value.toBool() ? 3
                                             : 4);
    }
  }
};

/// PyTorch numbers its own derivatives, as in AddmmBackward0.
bool is_own_derivative(std::string_view node) {
  return (!node.empty() && std::isdigit(static_cast<unsigned char>(node.back())) != 0) ||
         node.ends_with("::CopySlices") || node.ends_with("::CopyBackwards");
}

/// Such calls only work out shapes, as when a model is made before its weights are loaded.
bool is_on_meta(const at::RecordFunction& call) {
  bool found = false;
  for (const c10::IValue& value : call.inputs()) {
    found = found || (value.isDevice() && value.toDevice().is_meta());
    for_each_tensor(value, [&](const at::Tensor& tensor) { found = found || tensor.is_meta(); });
  }
  return found;
}

class Recorder : public CallObserver::Listener {
 public:
  Recorder(const std::filesystem::path& folder, bool keep_values, FindOrigin find_origin)
      : keep_values_(keep_values),
        find_origin_(std::move(find_origin)),
        log_(folder / kCallLog, std::ios::binary) {
    const int file = open((folder / kCallCounts).c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    void* const memory = file < 0 || posix_fallocate(file, 0, kCountsBytes) != 0
                             ? MAP_FAILED
                             : mmap(nullptr, kCountsBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED || !log_) {
      throw HarnessError("cannot write in " + folder.string());
    }
    counts_ = static_cast<CallCounts*>(memory);
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override { munmap(counts_, kCountsBytes); }

  bool takes(const at::RecordFunction& call) override {
    if (std::string_view(call.name()).starts_with("profiler::")) {
      return false;
    }
    const auto op = c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutocastCPU)
                        ? std::nullopt
                        : c10::Dispatcher::singleton().findSchema(call.operator_name().value());
    return !op || !is_before_autocast(*op, c10::DispatchKey::AutocastCPU);
  }

  CallObserver::OnEnd begin(const at::RecordFunction& call) override {
    const uint64_t first_node = at::sequence_number::peek();
    std::optional<Use> number;
    try {
      number = is_on_meta(call) ? std::nullopt : use_of(call);
    } catch (const std::exception&) {
      trouble = "some calls could not be read";
    }
    return [this, number, first_node](const at::RecordFunction& /*call*/, bool raised) {
      if (number && !raised) {
        count(*number, first_node);
      }
    };
  }

  std::optional<bool> hides_backward(const at::RecordFunction& step) override {
    note_backward(step);
    const std::string_view name = step.name();
    return name.starts_with("autograd::engine") ? std::nullopt : std::optional(is_own_derivative(name));
  }

  std::atomic<const char*> trouble = "";
  std::optional<CallObserver> observer;

 private:
  /// The call of the log that a use is counted for.
  struct Use {
    size_t number = 0;
    bool is_merged = false;
  };
  /// The calls of one signature.
  struct Alike {
    std::vector<std::pair<size_t, size_t>> numbers;  ///< With their exact hashes.
    std::vector<double> magnitudes;                  ///< The largest so far.
    std::optional<size_t> widest;                    ///< The call that has them, unless that is the first.
    int64_t uses = 0;
  };

  /// Nothing for a call that is not recorded.
  std::optional<Use> use_of(const at::RecordFunction& function) {
    Signature signature;
    signature.add(std::hash<std::string_view>()(function.name()));
    signature.add(std::hash<std::string_view>()(function.overload_name()));
    std::ranges::for_each(function.inputs(), [&](const c10::IValue& value) { signature.add_value(value); });
    // To read a model's weights at every step would double its time.
    const bool reads_all = uses_of(signature) < kUsesReadWhole;
    const std::vector<double> magnitudes =
        magnitudes_of(function.inputs(), reads_all ? INT64_MAX : kMostAlwaysRead);
    if (const std::optional<Use> known = find(signature, magnitudes)) {
      return known;
    }
    // With no lock held: this waits for the interpreter's.
    const std::optional<CallOrigin> origin = find_origin_();
    return origin ? add(signature, magnitudes, describe(function, *origin)) : std::nullopt;
  }

  int64_t uses_of(const Signature& signature) {
    const std::lock_guard lock(mutex_);
    const auto alike = known_.find(signature.alike);
    return alike == known_.end() ? 0 : alike->second.uses++;
  }

  /// The call made the autograd nodes from `first_node` on.
  void count(const Use& use, uint64_t first_node) {
    const std::lock_guard lock(mutex_);
    const size_t number = use.number;
    counts_[number].merged += use.is_merged ? 1 : 0;
    if (counts_[number].uses++ == 0) {
      counts_[number].position = ++clock_;
    }
    for (uint64_t node = first_node; node < at::sequence_number::peek(); ++node) {
      nodes_[node % kNodesRemembered] = {node, at::RecordFunction::currentThreadId(), number};
    }
  }

  void note_backward(const at::RecordFunction& step) {
    const std::lock_guard lock(mutex_);
    const auto sequence = static_cast<uint64_t>(step.seqNr());
    const Node& node = nodes_[sequence % kNodesRemembered];
    if (node.sequence == sequence && node.thread == step.forwardThreadId() &&
        counts_[node.call].gradient_position == 0) {
      counts_[node.call].gradient_position = ++clock_;
    }
  }

  struct Node {
    uint64_t sequence = 0;
    uint64_t thread = 0;  ///< None has the id 0.
    size_t call = 0;
  };

  std::optional<Use> find(const Signature& signature, const std::vector<double>& magnitudes) {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(signature.alike);
    if (found == known_.end() ||
        !std::ranges::equal(magnitudes, found->second.magnitudes, std::less_equal())) {
      return std::nullopt;
    }
    const auto& numbers = found->second.numbers;
    const auto same = std::ranges::find(numbers, signature.exact, &std::pair<size_t, size_t>::first);
    if (same != numbers.end()) {
      return Use{same->second};
    }
    return numbers.size() < kMostAlike ? std::nullopt : std::optional(Use{numbers.back().second, true});
  }

  json describe(const at::RecordFunction& function, const CallOrigin& origin) const {
    const c10::FunctionSchema schema = function.operator_schema().value();
    json call;
    try {
      call = summarize_call(schema, function.inputs(), keep_values_ && bytes_ < kMostKeptBytes);
    } catch (const std::exception&) {
      // Such as a dtype that has no minimum. The program's own call must go on, and this one counts as
      // unchecked.
      call = nullptr;
    }
    if (!call.is_null()) {
      call["origin"].update({{"module", origin.module}, {"source", origin.source}});
    }
    return {{"operator", name_of_operator(schema.operator_name())}, {"call", std::move(call)}};
  }

  std::optional<Use> add(const Signature& signature, const std::vector<double>& magnitudes, json described) {
    const std::lock_guard lock(mutex_);
    Alike& alike = known_[signature.alike];
    const bool is_new =
        alike.numbers.size() < kMostAlike &&
        std::ranges::count(alike.numbers, signature.exact, &std::pair<size_t, size_t>::first) == 0;
    // The first call stays beside it, since small values show what large ones hide.
    if (!is_new && alike.widest && !keep_values_) {
      described["widens"] = *alike.widest;
    }
    const std::vector<uint8_t> entry = json::to_msgpack(described);
    if (calls_ == kMostDistinctCalls || entry.size() > kMostKeptBytes) {
      trouble = "the program made more calls, or larger ones, than a recording holds";
      return std::nullopt;
    }
    const auto length = static_cast<uint32_t>(entry.size());
    log_.write(reinterpret_cast<const char*>(&length), sizeof length);
    if (!log_.write(reinterpret_cast<const char*>(entry.data()), length).flush()) {
      trouble = "the temporary folder is full, so later calls are missing";
      return std::nullopt;
    }
    bytes_ += length;
    if (is_new) {
      alike.numbers.emplace_back(signature.exact, calls_);
    } else {
      alike.widest = calls_;
    }
    alike.magnitudes.resize(magnitudes.size());
    std::ranges::transform(magnitudes, alike.magnitudes, alike.magnitudes.begin(), std::ranges::max);
    return Use{calls_++};
  }

  bool keep_values_;
  FindOrigin find_origin_;
  std::ofstream log_;
  CallCounts* counts_ = nullptr;

  std::mutex mutex_;
  std::unordered_map<size_t, Alike> known_;
  std::vector<Node> nodes_ = std::vector<Node>(kNodesRemembered);
  size_t calls_ = 0;
  std::atomic<size_t> bytes_ = 0;
  int64_t clock_ = 0;
};

// A recorder is never freed: another thread may still be in it.
std::atomic<Recorder*> current = nullptr;

}  // namespace

void start_recording(const std::filesystem::path& folder, bool keep_values, FindOrigin find_origin) {
  auto recorder = std::make_unique<Recorder>(folder, keep_values, std::move(find_origin));
  recorder->observer.emplace(*recorder);
  current = recorder.release();
}

std::string stop_recording() {
  Recorder* const recorder = current.exchange(nullptr);
  if (recorder == nullptr) {
    return "";
  }
  recorder->observer.reset();
  return recorder->trouble.load();
}

}  // namespace conform
