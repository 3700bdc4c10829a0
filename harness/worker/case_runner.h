#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>

#include "harness/device/backend.h"
#include "harness/device/refusals.h"
#include "harness/numerics/device_arithmetic.h"
#include "harness/protocol/messages.h"

namespace conform {

/// Runs probes, and is the one place where what they throw becomes an outcome.
class CaseRunner {
 public:
  CaseRunner(Backend& backend, const protocol::Configure& configuration, std::filesystem::path scratch)
      : backend_(backend),
        configuration_(configuration),
        scratch_(std::move(scratch)),
        refusals_(backend, configuration.refusals),
        arithmetic_(backend.runtime(), backend.first_device(), configuration.arithmetic) {}

  Result run(const protocol::RunCase& request);

 private:
  Backend& backend_;
  const protocol::Configure& configuration_;
  std::filesystem::path scratch_;
  Refusals refusals_;
  DeviceArithmetic arithmetic_;
};

}  // namespace conform
