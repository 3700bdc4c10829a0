#include "harness/operators/generate/samples.h"

#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/numerics/transfer.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/transforms.h"

namespace conform {

std::vector<SampleCall> sample_calls(const OperatorParameters& parameters, uint64_t seed, size_t most) {
  const std::optional<c10::OperatorHandle> op = find_operator(parameters.name);
  if (!op) {
    throw HarnessError("no operator is named " + parameters.name);
  }
  const Policy policy(*op, parameters.policy);
  std::vector<Sample> given = read_samples(*op, policy, parameters, seed);
  std::erase_if(given, [](const Sample& each) { return each.call.raises; });

  std::vector<SampleCall> samples;
  const size_t count = std::min(most, given.size());
  samples.reserve(count + 2);
  for (size_t taken = 1; taken <= count; ++taken) {
    samples.push_back({given[(taken * given.size() / count) - 1].call});
  }
  if (!policy.allows("layouts")) {
    return samples;
  }
  for (const auto& [kind, name] : {std::pair{LayoutKind::swapped, "transposed"},
                                   std::pair{LayoutKind::channels_last, "channels-last"}}) {
    for (auto each = given.rbegin(); each != given.rend(); ++each) {
      if (auto changed = transformed(each->call, layout_transform(kind), {policy, dtype_of(parameters)})) {
        samples.push_back({std::move(changed->call), name});
        break;
      }
    }
  }
  return samples;
}

Values staged_arguments(const Call& call, c10::Device device) {
  Call staged = call;
  for (const Slot& slot : call.slots()) {
    const at::Tensor host = call.tensor(slot);
    const bool is_whole = is_plain(host) && !has_lazy_bit(host);
    staged.replace(slot, is_whole ? upload(host, device) : view_like(upload(buffer_of(host), device), host));
  }
  for (c10::IValue& value : staged.arguments) {
    value = value.isDevice() ? c10::IValue(device) : value;
  }
  return staged.arguments;
}

}  // namespace conform
