#include "reports/reports.h"

#include "harness/base/json_input.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "reports/text/terminal.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

/// A run with `text` everywhere that a backend or a user can put some.
Run run_saying(const std::string& text, bool loaded) {
  const Evidence evidence{text, text, text, text, text, text, text, text};
  Run run{.command = text, .host = {text, text, text}, .backend = {text, {text}, 1}};
  run.capabilities["copy"] = "copy.a";
  for (const Outcome outcome : {Outcome::crash, Outcome::skipped}) {
    Result& result = add_result(run, is_fault(outcome) ? "copy.a" : "copy.b", outcome);
    result.message = result.rerun = text;
    result.evidence = evidence;
    Requirement& requirement = run.requirements.at(result.requirement);
    requirement.statement = requirement.advice = text;
  }
  if (!loaded) {
    run.ending = Ending::load_failed;
    run.load_failure = {text, text, evidence};
  }
  return judged(run);
}

/// The tags of a document, with the quotes inside them.
std::string skeleton(const std::string& markup) {
  std::string out;
  bool in_tag = false;
  for (const char byte : markup) {
    if (byte == '<' || byte == '>' || (in_tag && byte == '"')) {
      out += byte;
      in_tag = byte != '>';
    }
  }
  return out;
}

std::string outside_code_blocks(const std::string& markdown) {
  std::string out;
  std::string fence;
  for (const std::string& line : split(markdown, '\n')) {
    const size_t indent = line.find_first_not_of(' ');
    if (fence.empty() && line.starts_with("```")) {
      fence = line.substr(0, line.find_first_not_of('`'));
    } else if (fence.empty()) {
      out += line + "\n";
    } else if (indent < 4 && line.substr(indent).starts_with(fence)) {
      fence.clear();
    }
  }
  return out;
}

Run mixed_run() {
  Run run{.seconds = 2, .host = {"2.14.1", "3.13.1"}, .backend = {"acme", {"a.so"}, 2}};
  run.capabilities = {{"streams", "streams.present"}};
  add_result(run, "copy.basic/dim=1", Outcome::pass);
  add_result(run, "copy.basic/dim=-1", Outcome::pass);
  Result& failed = add_result(run, "copy.view", Outcome::fail);
  failed.message = "10 of 24 differ";
  failed.evidence = {
      .step = "copy_", .expected = "the same bits", .found = failed.message, .output = "a\nb\n"};
  failed.rerun = "openreg-conform --only copy.view";
  add_result(run, "copy.later", Outcome::blocked).cause = "copy.view";
  add_result(run, "streams.advice", Outcome::timeout, Level::should);
  add_result(run, "streams.present", Outcome::unsupported, Level::should).message = "no streams";
  add_result(run, "environment.torch", Outcome::pass);
  return judged(run);
}

}  // namespace

TEST_CASE("a failure reads as a block") {
  const Run run = mixed_run();
  CHECK(TerminalText().failure(run, run.results[2]) ==
        "FAIL copy.view\n"
        "  rule      about-copy.view (must): It holds.\n"
        "  step      copy_\n"
        "  expected  the same bits\n"
        "  found     10 of 24 differ\n"
        "  output    | a\n"
        "            | b\n"
        "  advice    Mend it.\n"
        "  rerun     openreg-conform --only copy.view\n");
  CHECK(TerminalText().failure(run, run.results[4]).starts_with("TIMEOUT streams.advice (warning)\n"));
  const std::string coloured = TerminalText{true}.failure(run, run.results[2]);
  CHECK_THAT(coloured, ContainsSubstring("\x1b["));
  CHECK(printable(coloured) == TerminalText().failure(run, run.results[2]));
}

TEST_CASE("further findings that read alike are told apart by their keys") {
  Run run = mixed_run();
  run.results[2].findings = {{.key = "result", .message = "10 of 24 differ"},
                             {.key = "result:out", .message = "it is NaN"},
                             {.key = "result:in_place", .message = "it is NaN"},
                             {.key = "shape", .message = "it is too long"}};
  CHECK_THAT(TerminalText().failure(run, run.results[2]),
             ContainsSubstring("  also      it is NaN [result:out]\n"
                               "  also      it is NaN [result:in_place]\n"
                               "  also      it is too long\n"));
}

TEST_CASE("the summary counts requirements, not combinations") {
  CHECK(TerminalText().summary(mixed_run()) == R"(acme, 2 devices, on PyTorch 2.14.1 with Python 3.13.1

Requirements by area
  area         met  failed  warning  blocked  unsupported
  copy         1/3       1                 1
  streams      0/2                1                     1
  environment  1/1

Fix these first
  cause                            fails  blocks
  about-copy.view is not met           1       1
  about-streams.advice is not met      1

Profiles
  core, inference, training, full  not met: 2 requirements unmet; the first: copy.later is blocked by copy.view

1 of 5 requirements met; 1 failed, 1 warning, 1 blocked, 1 unsupported
7 cases in 2.0 s: 3 pass, 1 fail, 1 timeout, 1 unsupported, 1 blocked
Gate failed
  1 case failed: copy.view.
)");
  for (const std::string& report : {render_markdown(mixed_run()), render_html(mixed_run())}) {
    CHECK_THAT(report, ContainsSubstring("Gate failed: acme") &&
                           ContainsSubstring("1 of 5 requirements met") &&
                           ContainsSubstring("openreg-conform --only copy.view"));
  }
}

TEST_CASE("a diagnosis lists capabilities and faults; an explanation lists cases") {
  CHECK_THAT(TerminalText().diagnosis(mixed_run()),
             ContainsSubstring("streams  absent  no streams") && ContainsSubstring("FAIL copy.view"));
  const Catalog catalog = catalog_of({declare("copy.a", R"("with": "oom")")});
  CHECK_THAT(TerminalText().explanation(catalog, catalog.requirements.at("rule")),
             ContainsSubstring("advice    Mend it.") && ContainsSubstring("copy.a  --with oom"));
}

TEST_CASE("JUnit keeps apart ids that differ only in punctuation") {
  CHECK_THAT(
      render_junit(mixed_run()),
      ContainsSubstring(R"(<testcase name="copy.basic/dim=1" classname="copy" time="0.000"/>)") &&
          ContainsSubstring(R"(<testcase name="copy.basic/dim=-1" classname="copy_2" time="0.000"/>)"));
}

TEST_CASE("JUnit agrees with the gate, and its counts are true") {
  std::mt19937 random(6);
  for (int round = 0; round < 2000; ++round) {
    Run run;
    for (size_t count = random() % 4; count > 0; --count) {
      const std::string id = (random() % 4 == 0 ? "environment.n" : "copy.n") + std::to_string(count);
      const auto outcome = static_cast<Outcome>(random() % 2 == 0 ? 0 : random() % names<Outcome>().size());
      Result& result = add_result(run, id, outcome, static_cast<Level>(random() % 2));
      result.expected = random() % 5 == 0;
      result.cause = outcome == Outcome::blocked ? run.results.front().id : "";
    }
    run.policy = {random() % 4 == 0, random() % 4 == 0 ? std::optional(Profile::core) : std::nullopt};
    run.ending = static_cast<Ending>(random() % 2 == 0 ? 0 : random() % names<Ending>().size());
    run = judged(run);
    const std::string xml = render_junit(run);
    CAPTURE(xml);
    const size_t failures = occurrences(xml, "<failure ");
    const size_t errors = occurrences(xml, "<error ");
    REQUIRE((failures + errors == 0) == (run.verdict.gate == Gate::pass));
    if (run.ending != Ending::load_failed) {
      REQUIRE((failures > 0) == (run.verdict.gate == Gate::fail));
    }
    REQUIRE_THAT(xml, ContainsSubstring("<testsuites name=\"openreg-conform\" tests=\"" +
                                        std::to_string(occurrences(xml, "<testcase ")) + "\" failures=\"" +
                                        std::to_string(failures) + "\" errors=\"" + std::to_string(errors) +
                                        "\" skipped=\"" + std::to_string(occurrences(xml, "<skipped "))));
  }
}

TEST_CASE("a backend's text stays text in every format") {
  const bool loaded = GENERATE(true, false);
  const Run harmless = run_saying("x", loaded);
  const std::string plain_markdown = outside_code_blocks(render_markdown(harmless));
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    const Run run = run_saying("x" + hostile_text(random), loaded);
    CAPTURE(run.command);
    REQUIRE(skeleton(render_junit(run)) == skeleton(render_junit(harmless)));
    REQUIRE(skeleton(render_html(run)) == skeleton(render_html(harmless)));
    const std::string markdown = outside_code_blocks(render_markdown(run));
    REQUIRE(occurrences(markdown, "\n") == occurrences(plain_markdown, "\n"));
    REQUIRE(occurrences(markdown, " | ") == occurrences(plain_markdown, " | "));
    REQUIRE(occurrences(markdown, "[") == occurrences(markdown, "\\["));
    REQUIRE(occurrences(markdown, "<") == 0);
    for (const std::string& report : {render_junit(run), render_html(run), render_markdown(run),
                                      TerminalText().summary(run), TerminalText().diagnosis(run)}) {
      REQUIRE(printable(report) == report);
    }
  }
}

TEST_CASE("floods of failures and of output are bounded") {
  Run run;
  for (int index = 0; index < 100; ++index) {
    Result& result = add_result(run, "copy.n" + std::to_string(index), Outcome::crash);
    result.message = std::string(20000, '<');
    result.evidence.output = std::string(100000, 'x') + "last words";
  }
  run = judged(run);
  const std::string markdown = render_markdown(run);
  CHECK(markdown.size() < 65535);
  CHECK_THAT(markdown, ContainsSubstring("last words") && ContainsSubstring("more, in report.html"));
  CHECK(render_junit(run).size() < run.results.size() * 25000);
}

TEST_CASE("reports are written whole, and removed") {
  const TemporaryFolder folder;
  const std::filesystem::path out = folder.path() / "new" / "out";
  const auto files = [&] { return std::distance(std::filesystem::directory_iterator(out), {}); };
  remove_reports(out);
  write_reports(mixed_run(), out);
  CHECK(files() == 7);
  CHECK(read_input(out / "report.html") == render_html(read_run(out)));
  CHECK(read_input(out / "junit.xml") == render_junit(read_run(out)));
  CHECK(read_input(out / "summary.md") == render_markdown(read_run(out)));
  remove_reports(out);
  CHECK(files() == 1);
  CHECK(std::filesystem::is_empty(out / "repro"));

  std::filesystem::create_directory(out / "junit.xml");
  CHECK_THROWS_WITH(write_reports(mixed_run(), out), ContainsSubstring("junit.xml: Is a directory"));
  CHECK(files() == 3);
}

}  // namespace conform::testing
