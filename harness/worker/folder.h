#pragma once

#include <filesystem>

#include "harness/base/line_channel.h"

/// The files that the supervisor has made in a host's folder.
namespace conform {

/// A host's end of the pipes to the supervisor. Throws HarnessError.
LineChannel open_channel(const std::filesystem::path& folder);

/// Opens a file that programs started by the backend will not inherit, or throws HarnessError.
int open_private(const std::filesystem::path& path, int flags);

/// Has the kernel kill this process group when the supervisor lets go of the folder's lifeline.
/// Replaces a lifeline inherited through fork.
void hold_lifeline(const std::filesystem::path& folder);

}  // namespace conform
