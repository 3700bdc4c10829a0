#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/arithmetic.h"
#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/protocol/backend_source.h"
#include "harness/results/run.h"

namespace conform {

class BaselineReviewer;

/// Seconds allowed for each phase of a worker's life.
struct Deadlines {
  double start = 0;
  double load = 0;
  double each_case = 0;
  double health = 0;
  double shutdown = 0;

  /// Leaves room for kernels that are compiled at first use.
  static constexpr double kDefaultTimeout = 300;

  /// The deadlines that go with `--timeout`.
  static Deadlines for_timeout(double timeout);
};

/// How to start a worker and give it the backend.
struct WorkerOptions {
  std::vector<std::string> host;      ///< The native host, or the interpreter and its script.
  std::vector<std::string> launcher;  ///< Words to put before it. With any, no worker is forked.
  bool fork = true;
  std::map<std::string, std::string> environment;  ///< On top of this process's.
  std::optional<LoadFailure> unfit;                ///< Why the host must not be started at all.

  BackendSource backend;
  /// Modules to import before PyTorch. With any, no worker is forked.
  std::vector<std::string> import_first;
  std::vector<std::string> preload;  ///< Modules that the warm parent imports, so that no worker has to.
  std::vector<std::string> backend_files;  ///< Files and folders of the build that loading does not show.
  uint64_t seed = 0;
  std::vector<VendorTolerance> tolerances;
  Arithmetic arithmetic;
  std::vector<std::string> refusals;

  Deadlines deadlines = Deadlines::for_timeout(Deadlines::kDefaultTimeout);
};

struct SupervisorOptions {
  WorkerOptions worker;
  size_t jobs = 1;
  bool fail_fast = false;
  const BaselineReviewer* reviewer = nullptr;  ///< Null when there is no baseline.
  std::filesystem::path journal;               ///< Empty for none.
  /// A command that repeats this run, but for --only and --skip. Each result's `rerun` starts with it.
  std::vector<std::string> rerun;
  /// What each script needs before it.
  std::function<std::string(const BackendInfo&)> script_opening;
};

}  // namespace conform
