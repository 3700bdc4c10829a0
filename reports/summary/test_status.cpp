#include "reports/summary/test_status.h"

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/gate/verdict.h"
#include "reports/summary/failure.h"

namespace conform {

std::string rerun_line(const std::string& command) {
  if (command.empty()) {
    return "";
  }
  return plain_fields({{"rerun", command, Field::Kind::command}});
}

TestStatus test_status_of(const Run& run, const Result& result) {
  TestStatus test{.type = name_of(result.outcome)};
  const bool gates = fails_gate(run, result);
  if (result.outcome == Outcome::pass && !gates) {
    return test;
  }
  const bool unfinished = result.outcome == Outcome::error || result.outcome == Outcome::not_run;
  test.status = unfinished ? Status::error : gates ? Status::failure : Status::skipped;
  test.message = result.message.empty() ? test.type : one_line(result.message, 1000);
  if (const BaselineChange* change = run.change_of(result); change != nullptr && !is_fault(result.outcome)) {
    test.type = name_of(change->change);
    test.message = one_line(change->message, 1000);
  }
  if (test.status == Status::skipped && !result.message.empty()) {
    const std::string tolerated = why_tolerated(run, result);
    test.message = test.type + (tolerated.empty() ? "" : " (" + tolerated + ")") + ": " + test.message;
  }
  test.body = test.message + "\n";
  const bool has_fields = gates || is_fault(result.outcome) || result.outcome == Outcome::error;
  test.body += has_fields ? plain_fields(failure_fields(run, result)) : rerun_line(result.rerun);
  return test;
}

}  // namespace conform
