// Runs one computation on the CPU and on the device, and compares the two.
#pragma once

#include <map>

#include "harness/base/errors.h"
#include "harness/probe/probe.h"

namespace conform {

using Tensors = std::vector<at::Tensor>;

/// Compares the results, and then the inputs, which are whole parents when `compute` takes views of them.
void expect_like_cpu(Probe& probe, const std::string& label, const Tensors& inputs,
                     const std::function<Tensors(const Tensors&)>& compute,
                     Tolerance tolerance = Tolerance::accumulated);

using Differentiable = std::function<at::Tensor(const Tensors&)>;

/// Compares the gradient of every floating-point input. The upstream gradient is random, since ones would
/// hide errors, and lies in memory as the layout named `upstream` does.
void expect_gradients_like_cpu(Probe& probe, const std::string& label, const Tensors& inputs,
                               const Differentiable& compute, const std::string& upstream = "contiguous");

/// A device leaf that requires a gradient.
inline at::Tensor upload_leaf(Probe& probe, const at::Tensor& host) {
  return probe.upload(host).requires_grad_();
}

/// Queues enough copies on the current stream to keep real hardware busy for a moment.
void hold_up_current_stream(Probe& probe);

/// The entry that the case's parameter `key` names.
template <typename Entry>
Entry chosen(const Probe& probe, const std::string& key, const std::map<std::string, Entry>& entries) {
  const auto found = entries.find(probe.text(key));
  if (found == entries.end()) {
    throw HarnessError("the probe knows no " + key + " '" + probe.text(key) + "'");
  }
  return found->second;
}

}  // namespace conform
