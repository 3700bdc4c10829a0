#include "harness/probe/probe.h"

#include <c10/core/CachingDeviceAllocator.h>

#include "harness/catalog/operators/cases.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/run.h"
#include "harness/operators/vendor_operators.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace {

std::optional<c10::Device> other_device(const Probe& probe) {
  if (!probe.has("multi_device")) {
    return std::nullopt;
  }
  // With no backend there is none to ask, and the same programs must be made.
  return probe.operator_search().cpu_only ? probe.device() : probe.other_device();
}

Target target_of(const Probe& probe) {
  Target target{.runtime = probe.backend().runtime(),
                .arithmetic = probe.arithmetic(),
                .device = probe.device(),
                .other_device = other_device(probe),
                .has_storage = probe.has("storage"),
                .has_autograd = probe.has("autograd"),
                .has_generator = probe.has("generator"),
                .can_synchronize = probe.has("device_synchronize"),
                .reads_negated = probe.has(kReadsNegatedCase),
                .reads_conjugated = probe.has(kReadsConjugatedCase),
                .allows_threads = probe.has(kThreadsCase),
                .is_healthy = [&probe] { return probe.backend().is_healthy(); }};
  if (probe.has("memory_statistics")) {
    target.allocated_bytes = [device = probe.device()] {
      constexpr auto all_pools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
      return dynamic_cast<c10::DeviceAllocator&>(*c10::GetAllocator(device.type()))
          .getDeviceStats(device.index())
          .allocated_bytes[all_pools]
          .current;
    };
  }
  for (const std::string& name : sample_sets()) {
    if (name != kInvalidSampleSet && probe.has(name)) {
      target.dtypes.insert(dtype_named(name));
    }
  }
  return target;
}

}  // namespace

CONFORM_PROBE(operator_calls) {
  const OperatorParameters parameters = read_operator_parameters(probe.parameters());
  const protocol::OperatorSearch& search = probe.operator_search();
  probe.conclude(run_operator_case(
      {.parameters = parameters,
       .target = target_of(probe),
       .seed = probe.seed(),
       .tolerance = tolerance_for(probe.vendor_tolerances(), parameters.name,
                                  parameters.dtype.empty() ? kInvalidSampleSet : parameters.dtype),
       .search = search,
       .lost_in = search.has_program ? std::optional(decode_program(given_program())) : std::nullopt}));
}

CONFORM_PROBE(vendor_operators) {
  probe.conclude(check_vendor_operators(probe.parameters().at("with_cases"), target_of(probe), probe.seed(),
                                        [&](const std::string& label) { probe.step(label); }));
}

}  // namespace conform
