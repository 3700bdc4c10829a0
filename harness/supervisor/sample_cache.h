#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/posix.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/supervisor/options.h"
#include "harness/supervisor/supervisor.h"

namespace conform {

class EventLoop;

/// The recorded calls of the PyTorch that a Python host imports. It must outlive the run that uses them.
class SampleCache {
 public:
  /// Of `options` it takes the host, the environment and the deadlines.
  explicit SampleCache(const WorkerOptions& options);

  /// Those of the sample sets that are cached and valid. It starts no process.
  SampleSets read(const std::vector<std::string>& wanted) const;

  /// Records those that are not. When that fails, the result says why. A signal that stops it stays pending.
  SampleSets read_or_record(const std::vector<std::string>& wanted, RunObserver& observer);

 private:
  Descriptor open_lock(RunObserver& observer);
  void record(EventLoop& loop, const std::vector<std::string>& missing, RunObserver& observer) const;

  WorkerOptions options_;
  std::filesystem::path folder_;            ///< Empty when there is no home for it.
  std::optional<PrivateFolder> temporary_;  ///< In place of a cache that cannot be written.
};

}  // namespace conform
