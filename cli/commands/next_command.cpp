#include "cli/commands/commands.h"
#include "cli/commands/kernel_guide.h"
#include "cli/terminal/console.h"
#include "harness/base/text.h"
#include "harness/gate/next_steps.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

std::string describe_step(const NextStep& step, const KernelGuide& guide) {
  std::vector<Field> fields;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) {
      fields.push_back({label, one_line(text, 600)});
    }
  };
  add("unlocks",
      counted(step.cases, "case") +
          (step.workloads.empty()
               ? ""
               : ", and is needed by " + join({step.workloads.begin(), step.workloads.end()}, ", ")));
  const std::vector<Field> kernel = step.is_missing_kernel ? guide.fields(step.symbol) : std::vector<Field>();
  fields.insert(fields.end(), kernel.begin(), kernel.end());
  if (kernel.empty()) {
    add("symbol", step.symbol);
    add("advice", step.advice);
    add("see", step.reference.empty() ? "" : "reference_backend/" + step.reference);
  }
  if (step.example != nullptr) {
    add("case", step.example->id);
    add("call", step.example->evidence.step);
    add("found", step.example->message);
    add("repro", step.example->op.repro);
  }
  return one_line(step.title) + "\n" + plain_fields(fields);
}

}  // namespace

int next_command(const Arguments& arguments) {
  const Run run = read_run(arguments.subjects.front());
  if (run.load_failure) {
    print("1. Make the backend load\n" + plain_fields(failure_fields(*run.load_failure)));
    return kExitPassed;
  }
  const std::string goal = arguments.goal.empty() ? default_goal(run) : arguments.goal;
  const std::vector<NextStep> steps = next_steps(run, goal);
  const KernelGuide guide;
  std::string text = steps.empty() ? "Nothing in this run stands in the way of " + one_line(goal) + ".\n"
                                   : counted(steps.size(), "step") + " toward " + one_line(goal) + ":\n";
  for (size_t index = 0; index < steps.size(); ++index) {
    text += "\n" + std::to_string(index + 1) + ". " + describe_step(steps[index], guide);
  }
  if (constexpr int many = 10; std::ranges::count(steps, true, &NextStep::is_missing_kernel) > many) {
    text +=
        "\nA CPU fallback stands in for most kernels until you write them. See "
        "reference_backend/integration/fallback.cpp.\n";
  }
  if (!steps.empty()) {
    text += "\nRun again after each step, since one may hide the next.\n";
  }
  if (parse_name<Profile>(goal) && (run.selection.partial() || run.ending != Ending::finished)) {
    text += "This run had only some of the cases. Only a whole one shows that a profile is met.\n";
  }
  print(text);
  return kExitPassed;
}

}  // namespace conform
