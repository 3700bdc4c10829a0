#include <functional>
#include <map>
#include <unordered_map>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"
#include "harness/gate/verdict.h"
#include "reports/escape.h"
#include "reports/reports.h"
#include "reports/summary/failure.h"
#include "reports/summary/tables.h"
#include "reports/summary/test_status.h"

namespace conform {
namespace {

/// The suite for what goes wrong with a run as a whole. No area can have this name.
constexpr std::string_view kRunSuite = "openreg-conform";

struct TestCase : TestStatus {
  std::string name;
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
    std::erase_if(name, std::not_fn(is_alphanumeric));
    const size_t uses = ++uses_of_name_[name];
    return std::string(suite_name) + (uses == 1 ? "" : "_" + std::to_string(uses));
  }

  std::map<std::string_view, Suite, decltype(&area_before)> suites_{&area_before};
  std::unordered_map<std::string, size_t> uses_of_name_;
  Counts counts_;
};

// A reader that sees only this file must not take a run for green when the gate is not.
void add_run_problems(const Run& run, Document& document) {
  const std::string rerun = rerun_line(run.command);
  const std::string reasons = join(run.verdict.reasons, " ");
  if (run.ending == Ending::load_failed) {
    const std::string fields = run.load_failure ? plain_fields(failure_fields(*run.load_failure)) : "";
    document.add(kRunSuite,
                 {{Status::error, "load_failed", reasons, reasons + "\n" + fields + rerun}, "backend loads"});
  } else if (run.ending != Ending::finished || run.verdict.gate == Gate::incomplete) {
    document.add(kRunSuite,
                 {{Status::error, "incomplete", reasons, reasons + "\n" + rerun}, "run is complete"});
  }
  if (const std::string unmet = required_profile_failure(run); !unmet.empty()) {
    document.add(kRunSuite,
                 {{Status::failure, "profile", unmet, unmet + "\n" + rerun}, "required profile is met"});
  }
  if (const std::string unmet = required_workload_failure(run); !unmet.empty()) {
    document.add(kRunSuite,
                 {{Status::failure, "workload", unmet, unmet + "\n" + rerun}, "required workloads run"});
  }
  if (const std::string unmatched = unmatched_baseline_failure(run); !unmatched.empty()) {
    std::string body;
    for (const auto& [pattern, message] : run.baseline->unmatched) {
      body += one_line(message, 1000) + "\n";
    }
    document.add(kRunSuite,
                 {{Status::failure, "baseline", unmatched, body + rerun}, "baseline fits the catalog"});
  }
}

}  // namespace

std::string render_junit(const Run& run) {
  Document document;
  for (const Result& result : run.results) {
    const TestCase test{test_status_of(run, result), result.id, result.seconds};
    // The shard that owns it reports it, and a reader of all the files must not count it twice.
    const bool is_borrowed = run.selection.shard && result.prerequisite;
    if (!is_borrowed || test.status == Status::failure || test.status == Status::error) {
      document.add(result.area, test);
    }
  }
  add_run_problems(run, document);
  return std::move(document).finish();
}

}  // namespace conform
