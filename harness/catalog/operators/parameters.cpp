#include "harness/catalog/operators/parameters.h"

#include "harness/base/json_fields.h"

namespace conform {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrittenCall, call, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedCalls, file, offset, length)

OperatorParameters read_operator_parameters(const nlohmann::json& parameters) {
  OperatorParameters read;
  auto fields = json_fields::reader(parameters);
  fields.required("operator", read.name);
  fields.optional("dtype", read.dtype);
  fields.optional("depth", read.depth);
  fields.optional("calls", read.calls);
  fields.optional("recorded", read.recorded);
  fields.optional("twin", read.twin);
  fields.optional("twin_file", read.twin_file);
  fields.optional("may_be_absent", read.may_be_absent);
  fields.optional("policy", read.policy);
  fields.optional("no_fallback", read.no_fallback);
  fields.optional("large", read.large);
  fields.optional("max_elements", read.max_elements);
  fields.optional("workload", read.workload);
  fields.optional("uses", read.uses);
  return read;
}

}  // namespace conform
