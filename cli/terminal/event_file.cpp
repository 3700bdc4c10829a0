#include "cli/terminal/event_file.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "reports/summary/test_status.h"

namespace conform {
namespace {

constexpr int kEventFormat = 1;

void write_line(const Descriptor& file, const nlohmann::json& event) {
  write_to_stream(file.get(), dump_json(event) + '\n', "the file of --events");
}

}  // namespace

EventFile::EventFile(const std::filesystem::path& path) {
  try {
    file_ = Descriptor::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  } catch (const HarnessError& error) {
    throw InputError(std::string("--events: ") + error.what());
  }
  write_line(file_, {{"format", kEventFormat}});
}

void EventFile::add(const Run& run, const Result& result) const {
  constexpr std::array names{"passed", "failed", "error", "skipped"};
  const TestStatus test = test_status_of(run, result);
  const bool is_tolerated = test.status == Status::skipped && is_fault(result.outcome);
  write_line(file_, {{"id", result.id},
                     {"status", is_tolerated ? "tolerated" : names.at(static_cast<size_t>(test.status))},
                     {"message", test.message},
                     {"text", test.body}});
}

}  // namespace conform
