#include "harness/base/json_fields.h"
#include "harness/results/backend_info.h"
#include "harness/results/findings.h"
#include "harness/results/result.h"

namespace conform {

CONFORM_JSON_FIELDS(Evidence) {
  fields.unless_empty("step", self.step);
  fields.unless_empty("expected", self.expected);
  fields.unless_empty("found", self.found);
  fields.unless_empty("first", self.first);
  fields.unless_empty("hint", self.hint);
  fields.unless_empty("picture", self.picture, "Lines of . for right elements and # for wrong ones.");
  fields.unless_empty("signal", self.signal);
  fields.unless_empty("stack", self.stack);
  fields.unless_empty("output", self.output);
}

CONFORM_JSON_FIELDS(CaseFinding) {
  fields.required("key", self.key, "What was wrong, and after a colon the factors that trigger it.");
  fields.optional("message", self.message);
  fields.optional("repro", self.repro, "Its script, relative to the output folder. Empty when it has none.");
  fields.unless_empty("calls", self.calls, "How many calls were wrong in this way.");
  fields.unless_empty("script", self.script, "Left out for the first, which has the result's.");
  fields.unless_empty("lost_in", self.lost_in, "Only in a worker's answers.");
}

CONFORM_JSON_FIELDS(WorkloadFacts) {
  fields.optional("name", self.name);
  fields.optional("uses", self.uses);
  fields.optional("checked", self.checked);
  fields.unless_empty("computing", self.computing, "The checked uses that are no views or copies.");
  fields.optional("fell_back", self.fell_back);
  fields.unless_empty("scaled", self.scaled, "The checked uses that were made smaller.");
  fields.unless_empty("merged", self.merged, "Those that were checked as another call, of other lengths.");
  fields.optional("missing", self.missing);
  fields.optional("position", self.position);
  fields.unless_empty("module", self.module);
  fields.unless_empty("source", self.source);
  fields.unless_empty("backward", self.backward, "The wrong call is of the backward pass.");
  fields.unless_empty("step", self.step);
  fields.unless_empty("call", self.call, "As a shadowed program made it.");
  fields.unless_empty("inputs", self.inputs, "The range of each.");
}

// A result has at most one, and the files have it without a list.
void to_json(nlohmann::json& json, const std::vector<WorkloadFacts>& list) { json = list.front(); }
void from_json(const nlohmann::json& json, std::vector<WorkloadFacts>& list) {
  list = {json.get<WorkloadFacts>()};
}
nlohmann::json json_schema(const std::vector<WorkloadFacts>& /*list*/) {
  return json_schema(WorkloadFacts());
}

CONFORM_JSON_FIELDS(Result) {
  fields.required("id", self.id);
  fields.optional("area", self.area);
  fields.optional("requirement", self.requirement);
  fields.required("outcome", self.outcome);
  fields.optional("expected", self.expected, "A baseline lists this failure.");
  fields.optional("waived", self.waived, "Passed only under a looser tolerance.");
  fields.optional("flaky", self.flaky, "Failed, then passed alone in a new worker.");
  fields.optional("checks", self.checks);
  fields.optional("seconds", self.seconds);
  fields.optional("message", self.message, "What was found, or why the case did not run.");
  fields.optional("rerun", self.rerun, "A shell command.");
  fields.unless_empty("skip", self.skip);
  fields.unless_empty("opt_in", self.opt_in, "The word that --with lacked.");
  fields.unless_empty("cause", self.cause, "The case at the root of a blocked or inherited outcome.");
  fields.unless_empty("prerequisite", self.prerequisite, "In the run only because another case needs it.");
  fields.unless_empty("ran_after", self.ran_after,
                      "For a flaky case: the last cases that its worker ran before it.");
  fields.unless_empty("evidence", self.evidence, "Untrusted text: escape it before showing it.");
  fields.unless_empty("backend_at_fault", self.backend_at_fault,
                      "An environment case lost its worker, and does not without the backend.");
  fields.unless_empty("cuda_fails_too", self.cuda_fails_too,
                      "CUDA has each of its findings, so it is a warning.");
  fields.unless_empty("own_refusal", self.own_refusal,
                      "The backend refused something without NotImplementedError.");
  fields.unless_empty("measured", self.measured, "Of a precision case: the value to declare, as JSON.");
  fields.unless_empty("copies", self.copies,
                      "Of a failure: the kinds of copy that it made, other than plain ones.");
  fields.optional("findings", self.findings, "Of a fault: each thing that is wrong.");

  auto& op = self.op;
  int64_t refused = total(op.refused);
  fields.optional("refused", refused, "How many calls the backend refused as unsupported.");
  fields.unless_empty("refused_kinds", op.refused, "The same, by kind of call.");
  fields.unless_empty("checked_kinds", op.checked, "The calls that were judged, by kind.");
  fields.unless_empty("required_for", op.required_for, "The smallest profile that needs it to run.");
  fields.unless_empty("operator", op.name, "Of an operator case, as aten::add.Tensor or aten::abs.");
  fields.when(!op.name.empty(), "calls", op.calls, "How many calls were checked.");
  fields.unless_empty("poisoned_in", op.poisoned_in, "Only in a worker's answers.");
  fields.unless_empty("route", op.route, "The worst among its calls.");
  fields.when(op.route != Route::none, "bare_seconds", op.bare_seconds,
              "Spent in the calls and their copies.");
  fields.unless_empty("tolerance_used", op.tolerance_used,
                      "The largest error among its right values, as a share of what was allowed.");
  fields.unless_empty("pairs", op.pairs, "The pairs of factors that its search could make.");
  fields.unless_empty("pairs_covered", op.pairs_covered, "Those of them that some call had.");
  fields.unless_empty("arguments_without_effect", op.arguments_without_effect,
                      "Options that changed the result of no call of its search.");
  fields.unless_empty(
      "reached", op.reached,
      "In the journal only: the overloads that need a backend kernel and that the calls came to.");
  fields.unless_empty("through", op.through,
                      "The overloads that need a backend kernel and that the wrong call came to. Of another "
                      "case than an operator's: the operators that it called on the device.");
  fields.unless_empty("variant", op.variant, "What made the difference.");
  fields.unless_empty("trigger", op.trigger, "The same without the names of arguments, where it has any.");
  fields.unless_empty("check", op.check, "Which check of the wrong call did not hold.");
  fields.unless_empty("group", op.group, "The likely cause, the same for all failures that share it.");
  fields.unless_empty("script", op.script, "Python that repeats the call, after script_opening.");
  fields.unless_empty("repro", op.repro, "The whole script, relative to the output folder.");
  fields.unless_empty(
      "workload", op.workload,
      "Of a recorded or shadowed program's case. A failure has the module and source of its call.");
}

CONFORM_JSON_FIELDS(RuntimeInfo) {
  fields.required("torch_version", self.torch_version);
  fields.optional("python_version", self.python_version, "Empty under the native host.");
  fields.optional("executable", self.executable);
}

CONFORM_JSON_FIELDS(BackendInfo) {
  fields.required("name", self.name, "Of the device. Empty when the backend did not load.");
  fields.optional("sources", self.sources);
  fields.optional("device_count", self.device_count);
  fields.optional("supplied", self.supplied, "What the harness stood in for: name, module or lazy_init.");
  fields.unless_empty("fingerprint", self.fingerprint, "Of the contents of its libraries and modules.");
  fields.unless_empty("built_in", self.built_in, "It is one of PyTorch's own devices, from --device-type.");
}

}  // namespace conform
