// Recording the work of streams, to launch it again and again.
//
// While a stream captures, what is launched on it is recorded and does not run. A stream that waits for an
// event of a capturing stream joins the capture. Waiting for any of that work from the host throws, and
// spoils the capture.
#pragma once

#include <vector>

#include "reference_backend/runtime/stream.h"

namespace openreg::runtime {

/// Launches one recorded piece of work on a stream.
using Launcher = std::function<void(Stream)>;

/// Returns the id of the capture, which is never 0.
std::uint64_t begin_capture(Stream stream);

/// Ends the capture on every stream that has joined it, and then throws if it was spoilt. The work is in the
/// order of its calls, which respects every wait between the streams.
std::vector<Launcher> end_capture(Stream stream);

/// 0 unless the stream is capturing.
std::uint64_t capture_id(Stream stream);

/// Records the launcher if the stream is capturing, and else calls it. For work that must be prepared anew
/// at each replay; launch() itself records all other work.
void launch_or_capture(Stream stream, const Launcher& launcher);

}  // namespace openreg::runtime
