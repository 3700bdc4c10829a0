#pragma once

#include <string>
#include <vector>

#include "harness/device/runtime.h"

namespace conform {

/// Serves the supervisor as harness/protocol/protocol.h says. `arguments` are MODE, FOLDER and the
/// supervisor's pid. Returns whether the process should now exit in the orderly way.
bool serve(Runtime& runtime, const std::vector<std::string>& arguments);

}  // namespace conform
