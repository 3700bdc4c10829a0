#include <cmath>

#include "harness/base/text.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

std::string text_of_run(const Run& run) {
  std::string text;
  serialize_run(run, [&](std::string_view piece) { text += piece; });
  return text;
}

Run full_run() {
  Run run{.tool_version = "1.2",
          .command = "x --y",
          .started = "2026-01-02T03:04:05Z",
          .seconds = 1.5,
          .seed = UINT64_MAX,
          .selection = {Depth::deep, {"copy"}, {"ops"}, {"oom"}},
          .policy = {false, Profile::core},
          .host = {"2.14.1", "3.13", "python"},
          .backend = {"acme", {"a.so"}, 2, {"name"}},
          .ending = Ending::interrupted,
          .ending_message = "SIGINT",
          .signal = 2,
          .load_failure = LoadFailure{"cause", "next", {.stack = "stack"}},
          .capabilities = {{"copy", "copy.a"}}};
  add_result(run, "copy.a", Outcome::crash, Level::should) = {
      .id = "copy.a",
      .area = "copy",
      .requirement = "about-copy.a",
      .outcome = Outcome::crash,
      .skip = SkipKind::opt_in,
      .waived = true,
      .flaky = true,
      .prerequisite = true,
      .backend_at_fault = true,
      .checks = 3,
      .seconds = 0.25,
      .message = "message",
      .rerun = "rerun",
      .cause = "cause",
      .evidence = {"a", "b", "c", "d", "e", "f", "g", "h"},
      .ran_after = {"copy.z"},
      .opt_in = "oom",
      .findings = {{"crash", "message", 2, "script", "repro"}}};
  add_result(run, "copy.b", Outcome::blocked).cause = "copy.a";
  add_result(run, "copy.c", Outcome::fail).expected = true;
  return judged(run);
}

Run read_text(const std::string& text) {
  const TemporaryFolder folder;
  folder.write("report.json", text);
  return read_run(folder.path());
}

std::string error_after_replacing(const std::string& from, const std::string& to) {
  std::string text = text_of_run(full_run());
  text.replace(text.find(from), from.size(), to);
  return input_error([&] { read_text(text); });
}

}  // namespace

TEST_CASE("a run survives report.json") {
  const Run run = GENERATE(full_run(), judged({}));
  const Run read = read_text(text_of_run(run));
  CHECK(read.results == run.results);
  CHECK(read.seed == run.seed);
  CHECK(read.verdict.gating_warnings == run.verdict.gating_warnings);
  CHECK(text_of_run(read) == text_of_run(run));
}

TEST_CASE("every result has the contract's keys, on one line") {
  Run run;
  add_result(run, "copy.a", Outcome::pass);
  CHECK_THAT(
      text_of_run(run),
      ContainsSubstring(
          "\n    "
          R"({"area":"copy","checks":0,"expected":false,"findings":[],"flaky":false,"id":"copy.a",)"
          R"("level":"must","message":"","outcome":"pass","refused":0,"requirement":"about-copy.a","rerun":"","seconds":0.0,"waived":false})"
          "\n"));
}

TEST_CASE("no text and no number keeps a report from being written and read") {
  std::mt19937 random(5);
  for (int round = 0; round < 50; ++round) {
    const std::string text = hostile_text(random);
    Run run = full_run();
    run.command = run.backend.name = run.results[0].evidence.output = run.results[0].message = text;
    run.seconds = run.results[0].seconds = NAN;
    REQUIRE(read_text(text_of_run(run)).results[0].evidence.output ==
            nlohmann::json::parse(dump_json(nlohmann::json(text))).get<std::string>());
  }
}

TEST_CASE("a damaged or newer report is refused") {
  CHECK_THAT(error_after_replacing("\"format\": 1", "\"format\": 2"), ContainsSubstring("it has format 2"));
  CHECK_THAT(error_after_replacing(R"("outcome":"blocked")", R"("outcome":"blokced")"),
             ContainsSubstring("/results/1: unknown outcome 'blokced'"));
  CHECK_THAT(error_after_replacing("\"checks\":3", "\"checks\":[]"), ContainsSubstring("'checks'"));
  CHECK_THAT(error_after_replacing("\"results\": [", "\"results\": [1,"),
             ContainsSubstring("list of objects"));
  CHECK_THAT(input_error([] { read_text(text_of_run(full_run()).substr(0, 900)); }),
             ContainsSubstring("at line"));
  CHECK_THAT(input_error([] { read_text(std::string(100000, '[')); }), ContainsSubstring("nested deeper"));
  CHECK_THAT(input_error([] { read_text("[]"); }), ContainsSubstring("'format' is missing"));
  const TemporaryFolder empty;
  CHECK_THAT(input_error([&] { read_run(empty.path()); }), ContainsSubstring("report.json: cannot be read"));
}

}  // namespace conform::testing
