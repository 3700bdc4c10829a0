#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

/// What a worker says of itself and of the backend.
namespace conform {

/// The process that the backend was loaded into.
struct RuntimeInfo {
  std::string torch_version;
  std::string python_version;  ///< Empty under the native host.
  std::string executable;
};

struct BackendInfo {
  std::string name;                  ///< Of the device. Empty when the backend did not load.
  std::vector<std::string> sources;  ///< Libraries and modules, as given.
  int64_t device_count = 0;
  std::set<std::string> supplied;  ///< What the harness stood in for: `name`, `module`, `lazy_init`.
  std::string fingerprint;         ///< Of the files that loading it brought into the process.
  bool built_in = false;           ///< It is one of PyTorch's own devices.
};

void to_json(nlohmann::json& json, const RuntimeInfo& self);
void from_json(const nlohmann::json& json, RuntimeInfo& self);
nlohmann::json json_schema(const RuntimeInfo& self);
void to_json(nlohmann::json& json, const BackendInfo& self);
void from_json(const nlohmann::json& json, BackendInfo& self);
nlohmann::json json_schema(const BackendInfo& self);

}  // namespace conform
