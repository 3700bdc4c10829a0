#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/run.h"

/// The operator calls that are recorded from PyTorch's OpInfo database. They come in sweeps: one for each
/// dtype, and one of the error inputs.
namespace conform {

inline constexpr const char* kInvalidSweep = "invalid";

/// Stands in the plan for the recorded calls when a run cannot have them.
inline constexpr std::string_view kRecordedCallsCase = "ops.recorded_calls";

/// Every sweep, those of `standard` first.
const std::vector<std::string>& sweeps();
/// The least depth that includes it.
Depth depth_of_sweep(std::string_view sweep);

/// "ops.aten.add.Tensor/dtype=float32", from "aten::add.Tensor".
std::string operator_case_id(std::string_view name, std::string_view sweep);

/// Whether the pattern selects a case of this sweep for some ATen operator, whichever those turn out to be.
bool may_select(std::string_view pattern, std::string_view sweep);
/// The sweeps that could add a case or a call to this selection.
std::vector<std::string> sweeps_reached(const Selection& selection);

/// Where the MessagePack list of each operator's calls is.
struct SweepIndex {
  struct Extent {
    size_t offset = 0;
    size_t length = 0;
  };

  std::filesystem::path file;
  std::map<std::string, Extent> operators;
};

struct Corpus {
  std::map<std::string, SweepIndex> sweeps;  ///< Those that are loaded.
  bool lacks_python = false;                 ///< Some are wanted, and the run has no interpreter.
  std::string failure;                       ///< Why some that are wanted could not be recorded.
};

}  // namespace conform
