#include <map>
#include <unordered_map>

#include "harness/model/names.h"
#include "harness/model/text.h"
#include "harness/model/verdict.h"
#include "reports/escape.h"
#include "reports/failure.h"
#include "reports/reports.h"
#include "reports/tables.h"

namespace conform {
namespace {

/// The suite for what goes wrong with a run as a whole. No area can have this name.
constexpr std::string_view kRunSuite = "openreg-conform";

enum class Status { passed, failure, error, skipped };

struct TestCase {
  std::string name;
  Status status = Status::passed;
  std::string type;
  std::string message;
  std::string body;
  double seconds = 0;
};

std::string attribute(const std::string& name, std::string_view value) {
  return " " + name + "=\"" + markup_attribute(value) + "\"";
}

struct Counts {
  size_t tests = 0;
  std::map<Status, size_t> by_status;
  double seconds = 0;

  void add(const TestCase& test) {
    ++tests;
    ++by_status[test.status];
    seconds += test.seconds;
  }

  std::string attributes() {
    return attribute("tests", std::to_string(tests)) +
           attribute("failures", std::to_string(by_status[Status::failure])) +
           attribute("errors", std::to_string(by_status[Status::error])) +
           attribute("skipped", std::to_string(by_status[Status::skipped])) +
           attribute("time", decimal(seconds, 3));
  }
};

std::string test_case_xml(const TestCase& test, const std::string& class_name) {
  const std::string opening = "    <testcase" + attribute("name", test.name) +
                              attribute("classname", class_name) +
                              attribute("time", decimal(test.seconds, 3));
  if (test.status == Status::passed) {
    return opening + "/>\n";
  }
  const std::string element = test.status == Status::failure ? "failure"
                              : test.status == Status::error ? "error"
                                                             : "skipped";
  const std::string type = test.status == Status::skipped ? "" : attribute("type", test.type);
  return opening + ">\n      <" + element + type + attribute("message", one_line(test.message, 1000)) + ">" +
         markup_text(test.body) + "</" + element + ">\n    </testcase>\n";
}

class Document {
 public:
  void add(std::string_view suite_name, const TestCase& test) {
    Suite& suite = suites_[suite_name];
    suite.counts.add(test);
    counts_.add(test);
    suite.xml += test_case_xml(test, class_name(suite_name, test.name));
  }

  std::string finish() && {
    std::string out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites" +
                      attribute("name", kRunSuite) + counts_.attributes() + ">\n";
    for (auto& [name, suite] : suites_) {
      out += "  <testsuite" + attribute("name", name) + suite.counts.attributes() + ">\n";
      out += suite.xml;
      out += "  </testsuite>\n";
    }
    out += "</testsuites>\n";
    return out;
  }

 private:
  struct Suite {
    Counts counts;
    std::string xml;
  };

  // Some readers ignore punctuation and keep one of `dim=1` and `dim=-1`. Names stay the ids, so the
  // class tells such cases apart.
  std::string class_name(std::string_view suite_name, std::string name) {
    std::erase_if(name, [](char byte) {
      return (byte < '0' || byte > '9') && (byte < 'a' || byte > 'z') && (byte < 'A' || byte > 'Z');
    });
    const size_t uses = ++uses_of_name_[name];
    return std::string(suite_name) + (uses == 1 ? "" : "_" + std::to_string(uses));
  }

  std::map<std::string_view, Suite, decltype(&area_before)> suites_{&area_before};
  std::unordered_map<std::string, size_t> uses_of_name_;
  Counts counts_;
};

std::string rerun_line(const std::string& command) {
  if (command.empty()) {
    return "";
  }
  return plain_fields({{"rerun", command, Field::Kind::command}});
}

TestCase test_case_of(const Run& run, const Result& result) {
  TestCase test{.name = result.id, .type = name_of(result.outcome), .seconds = result.seconds};
  if (result.outcome == Outcome::pass) {
    return test;
  }
  const bool unfinished = result.outcome == Outcome::error || result.outcome == Outcome::not_run;
  test.status = unfinished ? Status::error : fails_gate(run, result) ? Status::failure : Status::skipped;
  test.message = result.message.empty() ? test.type : one_line(result.message, 1000);
  if (test.status == Status::skipped && !result.message.empty()) {
    const std::string tolerated = why_tolerated(run, result);
    test.message = test.type + (tolerated.empty() ? "" : " (" + tolerated + ")") + ": " + test.message;
  }
  test.body = test.message + "\n";
  if (is_fault(result.outcome) || result.outcome == Outcome::error) {
    test.body += plain_fields(failure_fields(run, result));
  } else {
    test.body += rerun_line(result.rerun);
  }
  return test;
}

// A reader that sees only this file must not take a run for green when the gate is not.
void add_run_problems(const Run& run, Document& document) {
  const std::string rerun = rerun_line(run.command);
  const std::string reasons = join(run.verdict.reasons, " ");
  if (run.ending == Ending::load_failed) {
    const std::string fields = run.load_failure ? plain_fields(failure_fields(*run.load_failure)) : "";
    document.add(kRunSuite,
                 {"backend loads", Status::error, "load_failed", reasons, reasons + "\n" + fields + rerun});
  } else if (run.ending != Ending::finished || run.verdict.gate == Gate::incomplete) {
    document.add(kRunSuite,
                 {"run is complete", Status::error, "incomplete", reasons, reasons + "\n" + rerun});
  }
  if (const std::string unmet = required_profile_failure(run); !unmet.empty()) {
    document.add(kRunSuite,
                 {"required profile is met", Status::failure, "profile", unmet, unmet + "\n" + rerun});
  }
}

}  // namespace

std::string render_junit(const Run& run) {
  Document document;
  for (const Result& result : run.results) {
    document.add(result.area, test_case_of(run, result));
  }
  add_run_problems(run, document);
  return std::move(document).finish();
}

}  // namespace conform
