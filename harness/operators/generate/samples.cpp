#include "harness/operators/generate/samples.h"

#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/numerics/transfer.h"
#include "harness/operators/generate/sources.h"
#include "harness/operators/generate/variants.h"

namespace conform {

std::vector<SampleCall> sample_calls(Probe& probe, size_t most) {
  const std::optional<c10::OperatorHandle> op = find_operator(probe.text("operator"));
  if (!op) {
    throw HarnessError("no operator is named " + probe.text("operator"));
  }
  const Policy policy(*op, probe.parameters().value("policy", nlohmann::json::object()));
  std::vector<GivenCall> given = read_calls(probe, *op, policy, probe.dtype());
  std::erase_if(given, [](const GivenCall& each) { return each.call.raises; });

  std::vector<SampleCall> samples;
  const size_t count = std::min(most, given.size());
  samples.reserve(count + 2);
  for (size_t taken = 1; taken <= count; ++taken) {
    samples.push_back({given[(taken * given.size() / count) - 1].call});
  }
  if (!policy.allows("layouts")) {
    return samples;
  }
  for (const auto& [arrangement, name] : {std::pair{Arrangement::transposed, "transposed"},
                                          std::pair{Arrangement::channels_last, "channels-last"}}) {
    for (auto each = given.rbegin(); each != given.rend(); ++each) {
      if (std::optional<Trial> trial = with_arrangement(each->call, std::nullopt, arrangement)) {
        samples.push_back({std::move(trial->call), name});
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
    const bool is_whole = is_plain(host) && !host.is_conj() && !host.is_neg();
    staged.replace(slot, is_whole ? upload(host, device) : view_like(upload(buffer_of(host), device), host));
  }
  for (c10::IValue& value : staged.arguments) {
    value = value.isDevice() ? c10::IValue(device) : value;
  }
  return staged.arguments;
}

}  // namespace conform
