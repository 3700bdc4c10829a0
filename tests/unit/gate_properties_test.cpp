// Seeded properties of patterns, shards and baselines.

#include <algorithm>

#include "harness/base/fingerprint.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/catalog/plan.h"
#include "harness/gate/baseline_update.h"
#include "harness/gate/verdict.h"
#include "harness/results/merge.h"
#include "harness/results/skip_rules.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

/// Its outcomes come in stretches, so that whole families often agree.
Run random_run(const Catalog& catalog, std::mt19937& random) {
  const std::array outcomes{Outcome::pass,  Outcome::pass,        Outcome::fail,    Outcome::fail,
                            Outcome::crash, Outcome::unsupported, Outcome::blocked, Outcome::skipped};
  Run run{.generator = kGeneratorVersion};
  Outcome outcome = Outcome::fail;
  for (const Case& point : catalog.cases) {
    outcome = random() % 4 == 0 ? pick(outcomes, random) : outcome;
    Result& result = run.results.emplace_back(blank_result({&point}));
    result.outcome = outcome;
    result.flaky = is_fault(outcome) && random() % 40 == 0;
    result.op.route = result.op.name.empty() ? Route::none : static_cast<Route>(random() % 4);
  }
  return run;
}

Catalog random_catalog(std::mt19937& random) {
  Words cases{declare(std::string(kCleanExitCase))};
  for (int number = 0; number < 30; ++number) {
    const bool needs = number > 0 && random() % 2 == 0;
    cases.push_back(declare("copy.c" + std::to_string(number),
                            needs ? R"("needs": ["copy.c)" + std::to_string(random() % number) + "\"]" : ""));
  }
  return catalog_of(cases);
}

/// The outcome of a case depends on its id alone.
Run perform(const Catalog& catalog, const Selection& selection) {
  Run run{.selection = selection, .backend = {.name = "device"}};
  for (const PlannedCase& planned : shard_of(catalog, selection, make_plan(catalog, selection))) {
    const auto earlier = [&](const std::string& id) -> const Result& {
      const auto found = std::ranges::find(run.results, id, &Result::id);
      REQUIRE(found != run.results.end());
      return *found;
    };
    Result own = blank_result(planned);
    own.outcome = stable_hash(own.id) % 5 == 0 ? Outcome::fail : Outcome::pass;
    run.results.push_back(
        result_without_running(planned, selection, run.backend, run.host, earlier).value_or(own));
    run.positions.push_back(planned.position);
  }
  return run;
}

}  // namespace

TEST_CASE("an index of patterns finds what a scan of them finds") {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text;
    for (size_t length = 1 + (random() % 6); length > 0; --length) {
      text += pick(letters, random);
    }
    return text;
  };
  Words patterns;
  PatternIndex index;
  while (patterns.size() < 300) {
    index.add(patterns.emplace_back(word("aab./*?")));
  }
  for (int round = 0; round < 300; ++round) {
    const std::string id = word("ab") + "." + word("ab./");
    std::vector<size_t> expected;
    for (size_t number = 0; number < patterns.size(); ++number) {
      if (selects(patterns[number], id)) {
        expected.push_back(number);
      }
    }
    CHECK(std::ranges::is_permutation(index.matches(id), expected));
  }
}

TEST_CASE("every id selects itself, needs no quotes, and is its own narrowest pattern") {
  const Catalog catalog = operator_catalog();
  PatternIndex index;
  for (const Case& point : catalog.cases) {
    index.add(point.id + "*");
    index.add(point.id);
  }
  for (size_t number = 0; number < catalog.cases.size(); ++number) {
    const std::string& id = catalog.cases[number].id;
    CHECK(index.narrowest(id) == (2 * number) + 1);
    CHECK(shell_command({"run", normal_pattern(" " + id)}) == "run " + id);
  }
  CHECK(normal_pattern("copy.cast/from_dtype=torch.Half,dtype=fp32,n=half") ==
        "copy.cast/from_dtype=float16,dtype=float32,n=half");
}

TEST_CASE("the hash of shards never changes") {
  // Worked out apart from the code, from FNV-1a's published value for "a".
  CHECK(stable_hash("a") == (0xaf63dc4c8601ec8cULL ^ 0xaf63dc4cULL));
}

TEST_CASE("merged shards are the unsharded run") {
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    const Catalog catalog = random_catalog(random);
    Selection selection{.only = round % 2 == 0 ? Words{"copy.c2*"} : Words()};
    const Run whole = perform(catalog, selection);
    const size_t count = 1 + (random() % 9);
    Words names;
    while (names.size() < count) {
      names.push_back(std::to_string(names.size() + 1));
    }
    std::ranges::shuffle(names, random);
    std::map<std::string, int> owners;
    const Run merged = merge_shards(names, [&](const std::string& name) {
      selection.shard = {std::stoul(name), count};
      Run shard = perform(catalog, selection);
      for (const Result& result : shard.results) {
        owners[result.id] += result.prerequisite || result.id == kCleanExitCase ? 0 : 1;
      }
      return shard;
    });
    CHECK(merged.results == whole.results);
    CHECK(std::ranges::all_of(owners, [](const auto& owned) { return owned.second <= 1; }));
  }
}

TEST_CASE("an updated baseline passes its run, keeps each remark, and survives its file") {
  std::mt19937 random(3);
  const Catalog catalog = operator_catalog();
  size_t globs = 0;
  for (int story = 0; story < 60; ++story) {
    Baseline baseline{.depth = Depth::standard};
    for (int step = 0; step < 5; ++step) {
      const Run run = held_against(random_run(catalog, random), baseline, catalog);
      INFO(serialize_baseline(baseline));
      baseline = update_baseline(baseline, run);
      INFO(serialize_baseline(baseline));
      const Run again = held_against(run, baseline, catalog);
      REQUIRE(again.verdict.gate != Gate::fail);
      for (const Result& result : run.results) {
        if (is_fault(result.outcome) && run.baseline->notes.contains(result.id)) {
          CHECK(again.baseline->notes.at(result.id) == run.baseline->notes.at(result.id));
        }
      }
      CHECK(serialize_baseline(update_baseline(baseline, again)) == serialize_baseline(baseline));

      for (BaselineEntry& entry : baseline.entries) {
        globs += has_wildcard(entry.pattern) ? 1 : 0;
        if (random() % 3 == 0) {
          entry.note = {valid_utf8(hostile_text(random)), valid_utf8(hostile_text(random))};
        }
      }
      Baseline read = BaselineFile(JsonFile("baseline.json", serialize_baseline(baseline))).baseline;
      std::ranges::sort(read.entries, {}, &BaselineEntry::pattern);
      CHECK(read == baseline);
    }
  }
  CHECK(globs > 0);
}

TEST_CASE("a baseline of one depth raises no false alarm at another") {
  Catalog catalog = operator_catalog();
  catalog.cases.push_back(catalog.cases.front());
  catalog.cases.back().id = operator_case_id("aten::add.Tensor", "float64");
  const Baseline baseline{.depth = Depth::standard,
                          .entries = {{.pattern = "ops.aten.add.*", .depth = Depth::standard}}};
  const auto is_stale = [&](const Case& point, Depth depth) {
    Run run{.selection = {.depth = depth}, .results = {blank_result({&point})}};
    run.results.front().outcome = Outcome::pass;
    return held_against(run, baseline, catalog).verdict.gate == Gate::fail;
  };
  CHECK(is_stale(catalog.cases.front(), Depth::standard));
  CHECK(is_stale(catalog.cases.front(), Depth::deep));
  CHECK_FALSE(is_stale(catalog.cases.front(), Depth::quick));
  CHECK_FALSE(is_stale(catalog.cases.back(), Depth::deep));
}

}  // namespace conform::testing
