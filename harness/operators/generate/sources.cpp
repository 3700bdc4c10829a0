#include "harness/operators/generate/sources.h"

#include <ATen/CPUGeneratorImpl.h>

#include <algorithm>
#include <fstream>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"
#include "harness/operators/program/call_format.h"

namespace conform {

using nlohmann::json;

json read_recorded(const RecordedCalls& recorded) {
  std::ifstream file(recorded.file, std::ios::binary);
  std::vector<char> bytes(recorded.length);
  file.seekg(static_cast<std::streamoff>(recorded.offset)).read(bytes.data(), std::ssize(bytes));
  json calls = json::from_msgpack(bytes.data(), bytes.data() + bytes.size(), /*strict=*/true,
                                  /*allow_exceptions=*/false);
  if (!file || !calls.is_array()) {
    throw HarnessError(recorded.file + " was changed or damaged during the run");
  }
  return calls;
}

Sample sample_of(const c10::OperatorHandle& op, const Policy& policy, const json& record,
                 at::ScalarType dtype, uint64_t seed) {
  at::Generator generator = at::detail::createCPUGenerator(seed);
  Call call = decode_call(op, record, dtype, generator);
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    call.on_host[index] = call.on_host[index] || policy.host.contains(call.parameter(index).name());
  }
  return {{name_of_operator(op.operator_name()), dtype_name(dtype), json::to_msgpack(record), seed},
          std::move(call)};
}

Sample sample_of(const c10::OperatorHandle& op, const Policy& policy, const Program& program) {
  return sample_of(op, policy, json::from_msgpack(program.call), dtype_named(program.dtype), program.seed);
}

std::vector<Sample> read_samples(const c10::OperatorHandle& op, const Policy& policy,
                                 const OperatorParameters& parameters, uint64_t seed) {
  std::vector<Sample> samples;
  int64_t elements = 0;
  const auto add = [&](json record, const std::string& source) -> Sample& {
    for (const auto& [name, value] : policy.arguments.items()) {
      if (record.contains(name) && !record[name].is_null()) {
        record[name] = value;
      }
    }
    try {
      Sample& sample =
          samples.emplace_back(sample_of(op, policy, record, dtype_of(parameters), seed + samples.size()));
      if (elements += sample.call.elements(); elements > kMostCaseElements) {
        throw InputError("the calls of this case have more than the limit of " +
                         counted(kMostCaseElements, "element"));
      }
      return sample;
    } catch (const InputError& error) {
      throw HarnessError(source + ": " + error.what());
    }
  };
  for (const WrittenCall& written : parameters.calls) {
    add(written.call, written.place).place = written.place;
  }
  for (json& record : parameters.recorded ? read_recorded(*parameters.recorded) : json::array()) {
    add(std::move(record), parameters.recorded->file);
  }
  std::ranges::stable_sort(samples, {}, [](const Sample& sample) { return sample.call.elements(); });
  return samples;
}

at::ScalarType dtype_of(const OperatorParameters& parameters) {
  return parameters.dtype.empty() ? at::kFloat : dtype_named(parameters.dtype);
}

}  // namespace conform
