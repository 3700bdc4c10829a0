#include "harness/operators/execute/route.h"

#include <c10/util/ScopeExit.h>

#include <mutex>
#include <unordered_map>

#include "harness/device/device.h"
#include "harness/device/overloads.h"
#include "harness/device/unsupported.h"

namespace conform {
namespace {

RouteWatch* active_watch = nullptr;
// Backward runs on the device's thread and the caller's at once.
std::mutex watch_mutex;

/// "aten::add" for add, add_ and their overloads.
std::string_view family_of(std::string_view name) {
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return name.starts_with("aten::") && std::ranges::find(names, name.substr(6)) != names.end();
}

bool is_on(const c10::IValue& value, c10::DeviceType type) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().device().type() == type;
}

template <typename Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) {
    list.push_back(item);
  }
}

}  // namespace

struct RouteWatch::Known {
  std::string name;
  std::string family;
  bool needs_kernel = false;
  bool has_kernel = false;
  bool moves = false;     ///< Copies or reads a tensor, and may wait for the device.
  bool computes = false;  ///< Is neither that, nor a factory or a view.
  std::optional<int> dtype_argument;
};

const RouteWatch::Known& RouteWatch::known(const at::RecordFunction& call) {
  // The name belongs to the schema, so its address tells overloads apart.
  static std::unordered_map<const char*, Known> all;
  const auto [entry, is_new] = all.try_emplace(call.name());
  const std::optional<c10::OperatorName> name = is_new ? call.operator_name() : std::nullopt;
  if (const auto op = name ? c10::Dispatcher::singleton().findSchema(*name) : std::nullopt) {
    const c10::FunctionSchema& schema = op->schema();
    Known& facts = entry->second;
    facts = {.name = name_of_operator(*name),
             .family = std::string(family_of(name->name)),
             .needs_kernel = needs_backend_kernel(*op),
             .has_kernel = op->hasKernelForDispatchKey(device_under_test().key) ||
                           op->hasKernelForDispatchKey(device_under_test().autograd_key),
             .moves = is_among(name->name, {"copy_", "_copy_from", "_copy_from_and_resize", "_to_copy", "to",
                                            "item", "_local_scalar_dense", "is_nonzero"})};
    const bool allocates =
        is_among(name->name, {"empty", "empty_strided", "empty_like", "resize_", "clone", "set_"});
    const c10::AliasInfo* alias = schema.returns().empty() ? nullptr : schema.returns().front().alias_info();
    facts.computes = !facts.moves && !allocates && (alias == nullptr || alias->isWrite());
    facts.dtype_argument = allocates ? schema.argumentIndexWithName("dtype") : std::nullopt;
  }
  return entry->second;
}

RouteWatch::RouteWatch(const std::set<at::ScalarType>& supported_dtypes)
    : supported_dtypes_(supported_dtypes),
      callback_(at::addThreadLocalCallback(
          at::RecordFunctionCallback(
              [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
                active_watch->enter(call);
                return nullptr;
              },
              [](const at::RecordFunction& call, at::ObserverContext* /*context*/) {
                active_watch->leave(call);
              })
              .needsInputs(true)
              .scopes({at::RecordScope::FUNCTION}))) {
  active_watch = this;
  if (!OperatorWatch::notes_calls()) {
    quiet_.emplace();
  }
}

RouteWatch::~RouteWatch() { at::removeCallback(callback_); }

void RouteWatch::watch(const c10::OperatorHandle& op, const std::function<void()>& action) {
  family_ = family_of(op.schema().name());
  through_.clear();
  seen_.clear();
  copies_open_ = 0;
  fallback_operator_.clear();
  downloaded_ = lacks_kernel_ = has_own_kernel_ = wanted_other_dtype_ = false;
  const at::RecordFunctionGuard listening;
  is_watching_ = true;
  const auto stop = c10::make_scope_exit([&] { is_watching_ = false; });
  action();
  for (const Known* known : seen_) {
    add_once(reached_, known);
  }
}

void RouteWatch::enter(const at::RecordFunction& call) {
  const std::lock_guard lock(watch_mutex);
  if (!is_watching_) {
    return;
  }
  const Known& op = known(call);
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  bool on_device = false;
  bool on_host = false;
  for (const c10::IValue& input : inputs) {
    on_device = on_device || (input.isDevice() && input.toDevice().type() == device_type());
    for_each_tensor(input, [&](const at::Tensor& tensor) {
      (tensor.device().type() == device_type() ? on_device : on_host) = true;
    });
  }
  if (on_device) {
    if (op.needs_kernel) {
      add_once(through_, &op);
    }
    add_once(seen_, &op);
    has_own_kernel_ = has_own_kernel_ || (op.has_kernel && op.family == family_);
    kernels_.own_by_name = kernels_.own_by_name || has_own_kernel_;
    // Any composite may clear its result first.
    if (op.computes && (op.needs_kernel || op.has_kernel) && !is_among(op.family, {"fill", "zero"})) {
      kernels_.count += computing_families_.insert(op.family).second ? 1 : 0;
      kernels_.any_by_name = kernels_.any_by_name || op.has_kernel;
      kernels_.backward_by_name =
          kernels_.backward_by_name || (op.has_kernel && op.family.find("backward") != std::string::npos);
    }
    // A fallback that hands the CPU the device's own memory makes no copy that would show it.
    const bool lacks_kernel =
        op.needs_kernel && !op.has_kernel && (op.computes || op.family == family_) &&
        c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(device_under_test().key);
    if (fallback_operator_.empty() && (lacks_kernel || op.name == "aten::_to_cpu")) {
      fallback_operator_ = op.name;
      lacks_kernel_ = lacks_kernel;
    }
    downloaded_ = downloaded_ || (op.name == "aten::copy_" && is_on(inputs[0], c10::kCPU)) ||
                  (op.name == "aten::_copy_from" && is_on(inputs[1], c10::kCPU));
    if (op.dtype_argument && inputs[*op.dtype_argument].isInt()) {
      wanted_other_dtype_ =
          wanted_other_dtype_ || !supported_dtypes_.contains(inputs[*op.dtype_argument].toScalarType());
    }
  } else if (on_host && downloaded_ && op.computes && copies_open_ == 0 && fallback_operator_.empty()) {
    fallback_operator_ = call.name();
  }
  copies_open_ += op.moves ? 1 : 0;
}

void RouteWatch::leave(const at::RecordFunction& call) {
  const std::lock_guard lock(watch_mutex);
  copies_open_ -= is_watching_ && known(call).moves ? 1 : 0;
}

Route RouteWatch::route() const {
  return !fallback_operator_.empty() ? Route::fallback : has_own_kernel_ ? Route::native : Route::composite;
}

std::vector<std::string> RouteWatch::names_of(const std::vector<const Known*>& operators) {
  std::vector<std::string> names(operators.size());
  std::ranges::transform(operators, names.begin(), &Known::name);
  return names;
}

std::vector<std::string> RouteWatch::through() const { return names_of(through_); }
std::vector<std::string> RouteWatch::reached() const { return names_of(reached_); }

}  // namespace conform
