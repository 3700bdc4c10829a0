// Feeds libFuzzer's bytes to the parser that FUZZED names. A parser may refuse them with InputError, and must
// do nothing worse. What it accepts must be usable.

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_file.h"
#include "harness/catalog/operators/workload_file.h"
#include "harness/gate/baseline_update.h"
#include "harness/gate/verdict.h"
#include "harness/protocol/answers.h"
#include "harness/results/merge.h"
#include "harness/supervisor/journal.h"
#include "reports/reports.h"

namespace conform {
namespace {

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

std::filesystem::path saved(const char* name, const std::string& bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

void answer(const std::string& bytes) {
  const Case point{
      .id = "ops.a", .probe = {.name = "operator_calls"}, .parameters = {{"operator", "aten::a"}}};
  const nlohmann::json parsed = parse_answer(bytes);
  read_answer<protocol::Loaded>(parsed);
  read_answer<protocol::Kernels>(parsed);
  require(read_answer<protocol::Hello>(parsed).value_or(protocol::Hello()).pid >= 0);
  const std::string cause = read_answer<protocol::Failed>(parsed).value_or(protocol::Failed()).cause;
  require(cause == printable(cause));
  const auto claimed = read_answer<protocol::CaseResult>(parsed);
  if (const std::optional<Result> result = claimed ? result_in(*claimed, {&point}) : std::nullopt) {
    require(result->id == point.id && !result->expected &&
            (result->outcome != Outcome::pass || result->checks > 0));
    require(nlohmann::json::accept(dump_json(nlohmann::json(*result))));
  }
}

void journal(const std::string& bytes) {
  const auto read = [](const std::string& text, std::vector<Result>& results) {
    std::istringstream input(text);
    return read_journal(input, "journal", [&](Result result) { results.push_back(std::move(result)); })
        .length;
  };
  std::vector<Result> first;
  std::vector<Result> second;
  const size_t length = read(bytes, first);
  require(length <= bytes.size() && read(bytes.substr(0, length), second) == length && first == second);
}

void samples(const std::string& bytes) {
  // With the right checksum, or nothing behind it would be reached.
  const std::string text = fingerprint(bytes) + "\n" + bytes;
  saved("float32.calls", text);
  for (const auto& [name, extent] : read_sample_set(".", "float32").value_or(SampleSetIndex()).operators) {
    require(extent.offset <= text.size() && extent.length <= text.size() - extent.offset);
    operator_case_id(name, "float32");
  }
}

void recording(const std::string& bytes) {
  const std::string text = fingerprint(bytes) + "\n" + bytes;
  for (const auto& [name, calls] : read_recording(saved("it.workload", text)).operators) {
    require(calls.offset <= text.size() && calls.length <= text.size() - calls.offset);
  }
}

void baseline(const std::string& bytes) {
  const std::string text = serialize_baseline(BaselineFile(JsonFile("baseline", bytes)).baseline);
  try {
    require(serialize_baseline(BaselineFile(JsonFile("baseline", text)).baseline) == text);
  } catch (const InputError&) {
    require(false);
  }
}

void report(const std::string& bytes) {
  Run run = read_run(saved("report.json", bytes));
  for (const auto render : {render_junit, render_markdown, render_html}) {
    require(render(run) == valid_utf8(render(run)));
  }
  serialize_baseline(update_baseline({}, run));
  judge(merge_shards({"one"}, [&](const std::string& /*name*/) { return run; }));
}

}  // namespace
}  // namespace conform

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace conform;
  static const auto parse =
      std::map<std::string, void (*)(const std::string&)>{{"answer", answer},     {"journal", journal},
                                                          {"corpus", samples},    {"recording", recording},
                                                          {"baseline", baseline}, {"report", report}}
          .at(std::getenv("FUZZED"));
  try {
    parse({data, size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
