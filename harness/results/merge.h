#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/results/run.h"

namespace conform {

/// The run that the shards make together, not yet judged. `read` gives the shard of each name, one at a time.
/// Throws InputError when one is missing or repeated, or is of another backend or plan.
Run merge_shards(const std::vector<std::string>& names, const std::function<Run(const std::string&)>& read);

}  // namespace conform
