#pragma once

#include <string>

#include "harness/results/run.h"

namespace conform {

enum class Status { passed, failure, error, skipped };

/// A result in the terms of JUnit and pytest.
struct TestStatus {
  Status status = Status::passed;
  std::string type;
  std::string message;
  std::string body;
};

TestStatus test_status_of(const Run& run, const Result& result);

/// The line of a body that gives this command; empty for none.
std::string rerun_line(const std::string& command);

}  // namespace conform
