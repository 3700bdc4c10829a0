#include "harness/operators/run.h"

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/operators/operator_case.h"

namespace conform {
namespace {

/// Variants provoke PyTorch's warnings on purpose.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

Result without_operator(const OperatorParameters& parameters) {
  if (parameters.calls.empty() || parameters.may_be_absent) {
    return {.outcome = Outcome::skipped,
            .skip = SkipKind::torch_version,
            .message = "this PyTorch has no operator " + parameters.name};
  }
  std::vector<std::string> known;
  for (const c10::OperatorName& other : c10::Dispatcher::singleton().getAllOpNames()) {
    known.push_back(name_of_operator(other));
  }
  throw HarnessError(parameters.calls.front().place + ": no operator is named " + in_quotes(parameters.name) +
                     suggestion(parameters.name, known));
}

}  // namespace

Result run_operator_case(const OperatorRequest& request) {
  const OperatorParameters& parameters = request.parameters;
  const std::optional<c10::OperatorHandle> op = find_operator(parameters.name);
  if (!op) {
    return without_operator(parameters);
  }
  if (!parameters.twin_file.empty() && request.target.runtime.info().python_version.empty()) {
    return {
        .outcome = Outcome::skipped, .skip = SkipKind::no_python, .message = "its twin is a Python function"};
  }
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  try {
    OperatorCase current(request, *op);
    return parameters.workload.empty() ? check_samples(current) : check_workload(current);
  } catch (const c10::Error& error) {
    // What the device raises has been judged, so this came of the engine's own work on the CPU.
    throw HarnessError(std::string("the operator engine raised: ") + error.what_without_backtrace());
  } catch (const HarnessError&) {
    throw;
  } catch (const std::exception& error) {
    throw HarnessError(std::string("the operator engine raised: ") + error.what());
  }
}

}  // namespace conform
