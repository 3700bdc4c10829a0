#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>

#include "harness/device/backend.h"
#include "harness/results/result.h"

namespace conform {

/// Runs probes, and is the one place where what they throw becomes an outcome.
class CaseRunner {
 public:
  CaseRunner(Backend& backend, uint64_t seed, std::filesystem::path scratch)
      : backend_(backend), seed_(seed), scratch_(std::move(scratch)) {}

  Result run(const nlohmann::json& request) const;

  /// Whether the device still carries data there and back. Some drop all work after an error.
  bool is_healthy() const;

 private:
  Backend& backend_;
  uint64_t seed_;
  std::filesystem::path scratch_;
};

}  // namespace conform
