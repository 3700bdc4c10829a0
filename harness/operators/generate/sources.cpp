#include "harness/operators/generate/sources.h"

#include <nlohmann/json.hpp>

#include <fstream>

#include "harness/base/errors.h"
#include "harness/operators/program/call_format.h"

namespace conform {

using nlohmann::json;

json read_recorded(const json& recorded) {
  const std::string path = recorded.at("file");
  std::ifstream file(path, std::ios::binary);
  std::vector<char> bytes(recorded.at("length").get<size_t>());
  file.seekg(recorded.at("offset").get<std::streamoff>()).read(bytes.data(), std::ssize(bytes));
  json calls = json::from_msgpack(bytes.data(), bytes.data() + bytes.size(), /*strict=*/true,
                                  /*allow_exceptions=*/false);
  if (!file || !calls.is_array()) {
    throw HarnessError(path + " was changed or damaged during the run");
  }
  return calls;
}

Call decode_given(Probe& probe, const c10::OperatorHandle& op, const Policy& policy, const json& record,
                  at::ScalarType dtype) {
  Call call = decode_call(op, record, dtype, probe.generator());
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    call.on_host[index] = call.on_host[index] || policy.host.contains(call.parameter(index).name());
  }
  return call;
}

std::vector<GivenCall> read_calls(Probe& probe, const c10::OperatorHandle& op, const Policy& policy,
                                  at::ScalarType dtype) {
  std::vector<GivenCall> calls;
  const auto add = [&](const json& record, const std::string& place, const std::string& source) {
    try {
      calls.push_back({decode_given(probe, op, policy, record, dtype), place});
    } catch (const InputError& error) {
      throw HarnessError(source + ": " + error.what());
    }
  };
  const json& parameters = probe.parameters();
  if (parameters.contains("calls")) {
    for (const json& entry : parameters["calls"]) {
      add(entry.at("call"), entry.at("place"), entry.at("place"));
    }
  }
  if (parameters.contains("recorded")) {
    const std::string file = parameters["recorded"].at("file");
    for (const json& record : read_recorded(parameters["recorded"])) {
      add(record, "", file);
    }
  }
  std::ranges::stable_sort(calls, {}, [](const GivenCall& given) { return given.call.elements(); });
  return calls;
}

}  // namespace conform
