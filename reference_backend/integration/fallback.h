// The CPU fallback, for every operator that has no kernel of its own.
//
// at::native::cpu_fallback downloads tensors, lists and optional tensors, runs the CPU kernel, writes
// back what the schema marks as mutated, and uploads the results. It leaves these to the backend:
//  - refusing views, which would silently become copies;
//  - refusing mixed devices and overlapping outputs, which downloading hides;
//  - drawing random numbers from the device's generator, not the CPU's;
//  - writing back mutations that a schema does not mark;
//  - choosing the results' device, which it takes from the first tensor even if that is a CPU scalar.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/stack.h>

#include <vector>

namespace openreg::reference {

void fall_back_to_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack);

// The steps of fall_back_to_cpu. Each takes the stack with the operator's arguments on top, but the last.

/// The one device that the call runs on. Throws if its tensors are spread over several.
c10::Device common_device(const c10::OperatorHandle& op, const torch::jit::Stack& stack);

/// The CPU kernel gets a copy of each tensor, and so cannot see that two of them overlap.
void check_output_overlap(const c10::OperatorHandle& op, const torch::jit::Stack& stack);

struct HiddenMutation {
  at::Tensor host;
  at::Tensor device;
};

/// Replaces each argument that is mutated without a mark by a host copy, for the caller to write back.
std::vector<HiddenMutation> download_hidden_mutations(const c10::OperatorHandle& op,
                                                      torch::jit::Stack& stack);

/// Takes the stack with the results on top.
void upload_results(const c10::OperatorHandle& op, torch::jit::Stack& stack, c10::Device device);

}  // namespace openreg::reference
