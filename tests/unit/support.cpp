#include "tests/unit/support.h"

#include <cstdlib>
#include <fstream>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/gate/baseline_review.h"
#include "harness/gate/verdict.h"

namespace conform::testing {

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "openreg test XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << text;
}

std::string input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string declare(const std::string& id, const std::string& more) {
  const bool needs_probe = id != kCleanExitCase && more.find("\"python\"") == std::string::npos;
  return R"({"id": ")" + id + R"(", "requirement": "rule")" + (needs_probe ? R"(, "probe": "probe")" : "") +
         (more.empty() ? "" : ", " + more) + "}";
}

std::string case_file(const Words& cases) {
  return R"({"format": 1, "requirements": [)"
         R"({"slug": "rule", "level": "must", "statement": "It holds.", "symbol": "s", "advice": "Mend it."}],)"
         "\n\"cases\": [\n" +
         join(cases, ",\n") + "]}";
}

Catalog catalog_of(const Words& cases) {
  const TemporaryFolder folder;
  folder.write("cases.json", case_file(cases));
  folder.write("probes.py", "def check(probe):\n    pass\n# def commented(probe):\n");
  return load_catalog({folder.path()}, {"probe"}, {});
}

Result& add_result(Run& run, const std::string& id, Outcome outcome, Level level, Profile profile) {
  const std::string area = id.substr(0, id.find('.'));
  const std::string slug = "about-" + id.substr(0, id.find('/'));
  run.requirements[slug] = {.slug = slug,
                            .area = area,
                            .level = level,
                            .profile = profile,
                            .statement = "It holds.",
                            .advice = "Mend it."};
  return run.results.emplace_back(Result{.id = id, .area = area, .requirement = slug, .outcome = outcome});
}

Run judged(Run run) {
  run.verdict = judge(run);
  return run;
}

Catalog operator_catalog() {
  Catalog catalog;
  for (const char* name : {"aten::add.Tensor", "aten::add.Scalar", "aten::abs", "vendor::fused"}) {
    for (const char* sample_set : {"float32", "float16", "invalid"}) {
      catalog.cases.push_back({.id = operator_case_id(name, sample_set),
                               .area = "ops",
                               .probe = {.name = "operator_calls"},
                               .parameters = {{"operator", name}}});
    }
  }
  for (const char* id : {"copy.a/n=1", "copy.a/n=2", "copy.a/n=3", "copy.b"}) {
    catalog.cases.push_back({.id = id, .area = "copy"});
  }
  for (size_t index = 0; index < catalog.cases.size(); ++index) {
    catalog.case_index[catalog.cases[index].id] = index;
  }
  return catalog;
}

Run held_against(Run run, const Baseline& baseline, const Catalog& catalog) {
  const BaselineFile file(JsonFile("baseline.json", serialize_baseline(baseline)));
  const BaselineReviewer reviewer(file, catalog);
  reviewer.open(run);
  for (Result& result : run.results) {
    reviewer.review(result, call_settings(run), run);
  }
  return judged(std::move(run));
}

std::string hostile_text(std::mt19937& random) {
  static const Words pieces = {"<script>",
                               "</pre>",
                               "]]>",
                               "<!--",
                               "&amp;",
                               "&",
                               "\"",
                               "'",
                               "`",
                               "```",
                               "\n",
                               "\r",
                               "\t",
                               " ",
                               "|",
                               "\\",
                               "$(echo x)",
                               "*",
                               "~",
                               "[a](javascript:b)",
                               "\x1b[31m",
                               "\x1b]0;title\a",
                               "\x1b",
                               "\x01",
                               "\xff",
                               "\xc3",
                               "\xc2\x9b",
                               "\xed\xa0\x80",
                               "\xef\xbf\xbe",
                               "\xe2\x80\xae",
                               "é",
                               "設備",
                               "a=b",
                               "# "};
  std::string text;
  for (size_t count = random() % 12; count > 0; --count) {
    text += pieces[random() % pieces.size()];
  }
  return text;
}

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + part.size())) {
    ++count;
  }
  return count;
}

}  // namespace conform::testing
