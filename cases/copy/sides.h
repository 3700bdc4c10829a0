#pragma once

#include "harness/probe/probe.h"

/// The two ends of a copy, by the case's `direction`: upload, download, within or across.
namespace conform {

inline at::Tensor as_source(Probe& probe, const at::Tensor& host) {
  const std::string direction = probe.text("direction");
  if (direction == "upload") {
    return host.clone();
  }
  return probe.upload(host, direction == "across" ? probe.other_device() : probe.device());
}

inline at::Tensor as_destination(Probe& probe, const at::Tensor& host) {
  return probe.text("direction") == "download" ? host.clone() : probe.upload(host);
}

}  // namespace conform
