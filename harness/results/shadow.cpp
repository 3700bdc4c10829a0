#include "harness/results/shadow.h"

#include "harness/base/json_fields.h"

namespace conform {

CONFORM_JSON_FIELDS(CallSite) {
  fields.required("operator", self.op);
  fields.optional("module", self.module);
  fields.optional("source", self.source);
  fields.optional("step", self.step);
  fields.optional("backward", self.backward);
}

CONFORM_JSON_FIELDS(DriftPoint) {
  fields.unless_empty("module", self.module);
  fields.unless_empty("step", self.step, "The first of the steps that it stands for.");
  fields.optional("forward", self.forward,
                  "The norm of the difference from the CPU's copy, over that of the copy.");
  fields.optional("backward", self.backward);
}

CONFORM_JSON_FIELDS(ReadBack) {
  fields.required("source", self.source);
  fields.required("kind", self.kind, "integers, booleans or floats.");
  fields.required("reads", self.reads);
  fields.required("differing", self.differing, "The reads in which the CPU's copy has other values.");
  fields.optional("first_step", self.first_step, "Of those.");
  fields.optional("drift", self.drift, "Of floats: the largest.");
}

CONFORM_JSON_FIELDS(DriftSummary) {
  fields.required("by_module", self.by_module);
  fields.required("by_step", self.by_step);
  fields.required("read_backs", self.read_backs);
  fields.optional("first_nan", self.first_nan);
  fields.optional("first_nan_of_device", self.first_nan_of_device, "Where the CPU's copy has none.");
  fields.optional("first_other_integers", self.first_other_integers);
  fields.optional("restarts", self.restarts,
                  "The calls after which the CPU's copies got the device's values.");
}

CONFORM_JSON_FIELDS(FallbackCost) {
  fields.required("operator", self.op);
  fields.required("calls", self.calls);
  fields.required("seconds", self.seconds);
  fields.required("bytes", self.bytes, "Of their inputs and results.");
}

CONFORM_JSON_FIELDS(ShadowSummary) {
  fields.required("runs_on", self.runs_on);
  fields.required("steps", self.steps);
  fields.optional("cpu_calls", self.cpu_calls, "Of a program on the device. They are not checked.");
  fields.required("peak_bytes", self.peak_bytes, "Of the tensors that its calls took and gave.");
  fields.required("fallbacks", self.fallbacks);
  fields.optional("drift", self.drift);
}

std::string describe_site(const CallSite& site) {
  return site.op + (site.module.empty() ? "" : " in " + site.module) +
         (site.source.empty() ? "" : " at " + site.source) + (site.backward ? ", backward" : "") +
         (site.step == 0 ? "" : ", step " + std::to_string(site.step));
}

}  // namespace conform
