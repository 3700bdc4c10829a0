#include "harness/results/skip_rules.h"

#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/catalog/operators/cases.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

Result skipped(const PlannedCase& planned, SkipKind kind, std::string message) {
  Result result = blank_result(planned);
  result.outcome = Outcome::skipped;
  result.skip = kind;
  result.message = std::move(message);
  return result;
}

std::string version_mismatch(const Case& point, const RuntimeInfo& host) {
  const std::optional<Version> version = parse_version(host.torch_version);
  if (!version) {
    return "";
  }
  if (!point.torch_since.empty() && version < parse_version(point.torch_since)) {
    return "needs PyTorch " + point.torch_since + " or later";
  }
  if (!point.torch_before.empty() && version >= parse_version(point.torch_before)) {
    return "applies only before PyTorch " + point.torch_before;
  }
  return "";
}

Result without_recorded_calls(const PlannedCase& planned) {
  const std::string failure = planned.definition->parameters.value("failure", "");
  if (failure.empty()) {
    return skipped(
        planned, SkipKind::no_python,
        "the calls recorded from PyTorch's samples are missing: they need Python, and this run has none");
  }
  Result result = blank_result(planned);
  result.outcome = Outcome::error;
  result.evidence.found = "PyTorch's operator samples could not be recorded: " + printable(failure);
  result.evidence.hint = "--depth quick and --skip ops need no recording";
  result.message = one_line(result.evidence.found.substr(0, result.evidence.found.find('\n')), 1000);
  return result;
}

std::optional<Result> own_reason(const PlannedCase& planned, const Selection& selection,
                                 const BackendInfo& backend, const RuntimeInfo& host) {
  const Case& point = *planned.definition;
  if (point.id == kRecordedCallsCase) {
    return without_recorded_calls(planned);
  }
  if (!point.skipped_because.empty()) {
    return skipped(planned, SkipKind::configured,
                   "the config skips it: " + one_line(point.skipped_because, 1000));
  }
  if (selection.absent.contains(point.provides)) {
    Result result = blank_result(planned);
    result.outcome = Outcome::unsupported;
    result.message = "the config declares " + point.provides + " absent";
    return result;
  }
  if (backend.built_in && point.applies_to == AppliesTo::privateuse1) {
    return skipped(planned, SkipKind::not_applicable,
                   "it is about PrivateUse1 itself, and the device is built in");
  }
  if (backend.built_in && point.applies_to == AppliesTo::accelerators && backend.name == "cpu") {
    return skipped(planned, SkipKind::not_applicable, "it is about accelerators, and the device is the CPU");
  }
  if (const std::string mismatch = version_mismatch(point, host); !mismatch.empty()) {
    return skipped(planned, SkipKind::torch_version, mismatch);
  }
  if (!point.opt_in.empty() && !selection.with.contains(point.opt_in)) {
    Result result = skipped(planned, SkipKind::opt_in, "runs only with --with " + point.opt_in);
    result.opt_in = point.opt_in;
    return result;
  }
  if (point.probe.is_python() && host.python_version.empty()) {
    return skipped(planned, SkipKind::no_python, "needs Python, and this run has none");
  }
  if (backend.supplied.contains(point.about)) {
    const std::string what = point.about == "lazy_init" ? "lazy initialisation" : "device " + point.about;
    return skipped(planned, SkipKind::supplied, "the harness supplied the " + what + ", not the backend");
  }
  return std::nullopt;
}

Outcome inherited_outcome(const Result& need) {
  if (is_fault(need.outcome)) {
    return is_about_pytorch(need) ? Outcome::skipped : Outcome::blocked;
  }
  return need.outcome == Outcome::error ? Outcome::not_run : need.outcome;
}

// A fault must never hide behind a need that is merely absent.
int weight(Outcome inherited) {
  switch (inherited) {
    case Outcome::blocked:
      return 4;
    case Outcome::not_run:
      return 3;
    case Outcome::unsupported:
      return 2;
    case Outcome::skipped:
      return 1;
    default:
      return 0;
  }
}

std::string what_became_of(const Result& need) {
  if (is_fault(need.outcome)) {
    return is_about_pytorch(need) ? "fails on this PyTorch" : "failed";
  }
  if (need.outcome == Outcome::unsupported) {
    return "is unsupported";
  }
  if (need.outcome == Outcome::skipped) {
    return "was skipped: " + one_line(need.message);
  }
  return need.outcome == Outcome::error ? "ended in a harness error" : "did not run";
}

Result inherit(const PlannedCase& planned, const Result& need) {
  Result result = blank_result(planned);
  result.outcome = inherited_outcome(need);
  if (result.outcome == Outcome::skipped) {
    result.skip = is_fault(need.outcome) ? SkipKind::environment : need.skip;
    result.opt_in = need.opt_in;
  }
  const bool is_root = need.cause.empty();
  result.cause = is_root ? need.id : need.cause;
  result.message = is_root ? "needs " + need.id + ", which " + what_became_of(need) : need.message;
  return result;
}

}  // namespace

Result blank_result(const PlannedCase& planned) {
  Result result;
  result.id = planned.definition->id;
  result.area = planned.definition->area;
  result.requirement = planned.definition->requirement;
  result.prerequisite = planned.prerequisite;
  result.op.name = operator_of(*planned.definition);
  result.op.required_for = planned.definition->required_for;
  if (const nlohmann::json& parameters = planned.definition->parameters;
      !result.op.name.empty() && parameters.contains("workload")) {
    result.op.workload.push_back({.name = parameters["workload"], .uses = parameters["uses"]});
  }
  return result;
}

void excuse_pytorch(Result& result, const Case& point, const BackendInfo& backend) {
  const auto known = point.pytorch_fails.find(backend.name);
  if (const auto cuda = point.pytorch_fails.find("cuda");
      !backend.built_in && cuda != point.pytorch_fails.end() && is_fault(result.outcome)) {
    result.cuda_fails_too = true;
    result.message += kCudaDoesThisToo;
  }
  if (backend.built_in && known != point.pytorch_fails.end() && is_fault(result.outcome)) {
    result.outcome = Outcome::skipped;
    result.skip = SkipKind::environment;
    result.message = "PyTorch's own " + backend.name + " device is wrong here: " + one_line(known->second) +
                     " (" + result.message + ")";
  }
}

std::optional<Result> result_without_running(
    const PlannedCase& planned, const Selection& selection, const BackendInfo& backend,
    const RuntimeInfo& host, const std::function<const Result&(const std::string&)>& earlier) {
  std::optional<Result> settled = own_reason(planned, selection, backend, host);
  if (settled) {
    return settled;
  }
  for (const std::string& id : planned.definition->needs) {
    const Result& need = earlier(id);
    if (weight(inherited_outcome(need)) > (settled ? weight(settled->outcome) : 0)) {
      settled = inherit(planned, need);
    }
  }
  return settled;
}

}  // namespace conform
