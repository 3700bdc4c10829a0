#pragma once

#include "harness/operators/execute/executor.h"
#include "harness/shadow/live_call.h"
#include "harness/shadow/storages.h"

/// Makes the engine's invocations and observations of a program's calls.
namespace conform {

/// The call on copies of its inputs. With `cache`, large ones that it only reads are kept there for the next
/// call: on the host for a program on the device, and on `device` for one on the CPU.
Invocation invocation_of(const LiveCall& call, const Policy& policy, Storages* cache, c10::Device device);

/// Takes the cached inputs anew. Returns whether any had changed, as one does that no operator wrote to.
bool refresh_cached(const LiveCall& call, Invocation& invocation, Storages& cache);

/// Turns the CPU's observation of the invocation into what the program's own call left on the device.
void observe_live(LiveCall& call, const Invocation& invocation, Observation& observation);

/// Whether the other side makes the same views of a tensor with the same layout. No value is read.
bool makes_same_views(const LiveCall& call, c10::Device other_side);

/// "'self' from -4.5 to 1.62e+03; 'weight' from 0.1 to 1, with NaN".
std::string describe_ranges(const Call& call);

}  // namespace conform
