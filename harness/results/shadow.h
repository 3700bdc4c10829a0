#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/names.h"

/// What `shadow` learns of a program besides its results. docs/guides/shadow.md explains each part.
namespace conform {

/// Where a program makes the calls that are checked.
enum class RunsOn { unknown, cpu, device };
NLOHMANN_JSON_SERIALIZE_ENUM(RunsOn,
                             {{RunsOn::unknown, "auto"}, {RunsOn::cpu, "cpu"}, {RunsOn::device, "device"}})

/// Where in a program a call is made.
struct CallSite {
  std::string op;
  std::string module;
  std::string source;
  int64_t step = 0;
  bool backward = false;

  bool operator==(const CallSite&) const = default;
};

/// The largest drift in a module, or from a step on. Nothing for a pass that it had no part in.
struct DriftPoint {
  std::string module;
  int64_t step = 0;
  std::optional<float> forward;
  std::optional<float> backward;
};

/// The values of one kind that one line of the program took from the device.
struct ReadBack {
  std::string source;
  std::string kind;  ///< "integers", "booleans" or "floats".
  int64_t reads = 0;
  int64_t differing = 0;
  int64_t first_step = 0;  ///< Of those.
  float drift = 0;
};

struct DriftSummary {
  std::vector<DriftPoint> by_module;  ///< In the order in which they first give a result.
  std::vector<DriftPoint> by_step;
  std::vector<ReadBack> read_backs;
  std::optional<CallSite> first_nan;
  std::optional<CallSite> first_nan_of_device;  ///< Where the CPU's copy has none.
  std::optional<CallSite> first_other_integers;
  int64_t restarts =
      0;  ///< The calls that the CPU could not make, so that its copies got the device's values.
};

struct FallbackCost {
  std::string op;
  int64_t calls = 0;
  double seconds = 0;
  int64_t bytes = 0;
};

struct ShadowSummary {
  RunsOn runs_on = RunsOn::unknown;
  int64_t steps = 0;
  int64_t cpu_calls = 0;  ///< Of a program on the device, where they are not checked.
  int64_t peak_bytes = 0;
  std::vector<FallbackCost> fallbacks;  ///< The slowest first.
  std::optional<DriftSummary> drift;
};

void to_json(nlohmann::json& json, const ShadowSummary& self);
void from_json(const nlohmann::json& json, ShadowSummary& self);
nlohmann::json json_schema(const ShadowSummary& self);

/// "aten::mm in lm_head (Linear) at generate.py:7, step 2".
std::string describe_site(const CallSite& site);

}  // namespace conform
