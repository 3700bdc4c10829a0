#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/catalog/selection.h"

/// The operator calls that are recorded from PyTorch's OpInfo database. They come in sample sets: one for
/// each dtype, and one of the error inputs.
namespace conform {

inline constexpr const char* kInvalidSampleSet = "invalid";

/// Stands in the plan for the recorded calls when a run cannot have them.
inline constexpr std::string_view kRecordedCallsCase = "ops.recorded_calls";

/// Every sample set, those of `standard` first.
const std::vector<std::string>& sample_sets();
/// The least depth that includes it.
Depth depth_of_sample_set(std::string_view sample_set);

/// "ops.aten.add.Tensor/dtype=float32", from "aten::add.Tensor".
std::string operator_case_id(std::string_view name, std::string_view sample_set);

/// The way back. The dtype is empty for an id that has none.
std::string operator_in(std::string_view id);
std::string dtype_in(std::string_view id);

/// Whether the pattern selects a case of this sample set for some ATen operator, whichever those turn out to
/// be.
bool may_select(std::string_view pattern, std::string_view sample_set);
/// The sample sets that could add a case or a call to this selection.
std::vector<std::string> sample_sets_reached(const Selection& selection);

/// Where the MessagePack list of each operator's calls is.
struct SampleSetIndex {
  struct Extent {
    size_t offset = 0;
    size_t length = 0;
  };

  std::filesystem::path file;
  std::map<std::string, Extent> operators;
};

struct SampleSets {
  std::map<std::string, SampleSetIndex> by_name;  ///< Those that are loaded.
  bool lacks_python = false;                      ///< Some are wanted, and the run has no interpreter.
  std::string failure;                            ///< Why some that are wanted could not be recorded.
};

}  // namespace conform
