// The gate and `compare` agree on what is worse.

#include "harness/gate/baseline_update.h"
#include "harness/gate/run_diff.h"
#include "harness/gate/verdict.h"
#include "harness/results/findings.h"
#include "harness/results/skip_rules.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

const Words kKinds = {"sample", "transposed", "gapped", "gradients", "in_place+offset"};

/// Its first case passes, so that something is always judged.
Run run_with_counts(const Catalog& catalog, std::mt19937& random) {
  const std::array outcomes{Outcome::pass, Outcome::pass,  Outcome::pass,        Outcome::fail,
                            Outcome::fail, Outcome::crash, Outcome::unsupported, Outcome::skipped};
  Run run{.seed = random(),
          .generator = kGeneratorVersion,
          .policy = {.no_new_fallback = true},
          .host = {.torch_version = "2.14.1"}};
  for (const Case& point : catalog.cases) {
    Result& result = run.results.emplace_back(blank_result({&point}));
    result.outcome = run.results.size() == 1 ? Outcome::pass : pick(outcomes, random);
    result.waived = result.outcome == Outcome::pass && random() % 8 == 0;
    result.evidence.step = "the second step";
    if (!result.op.name.empty() && (result.outcome == Outcome::pass || is_fault(result.outcome))) {
      result.op.route = static_cast<Route>(1 + (random() % 3));
      for (const std::string& kind : kKinds) {
        (random() % 6 == 0 ? result.op.refused : result.op.checked)[kind] = 20;
      }
      result.op.calls = total(result.op.checked);
      if (is_fault(result.outcome)) {
        const FindingKey key{result.outcome == Outcome::fail ? "result" : "crash", {pick(kKinds, random)}};
        result.findings = {{.key = key.text(), .calls = 3}};
      }
    }
    add_sole_finding(result);
  }
  return run;
}

bool worked(const Result& result) { return result.outcome == Outcome::pass || result.op.calls > 0; }

void end_as(Result& result, Outcome outcome, SkipKind skip = SkipKind::none) {
  result = {
      .id = result.id, .area = result.area, .outcome = outcome, .skip = skip, .op = {.name = result.op.name}};
  add_sole_finding(result);
}

struct Worsening {
  const char* name;
  std::function<bool(const Result&)> applies;
  std::function<void(Result&)> apply;
};

std::vector<Worsening> worsenings() {
  const auto fails = [](const Result& result) { return result.outcome == Outcome::fail; };
  const auto fails_calls = [](const Result& result) {
    return is_fault(result.outcome) && result.op.calls > 0;
  };
  const auto has_calls = [](const Result& result) {
    return result.op.calls > 0 && result.outcome != Outcome::crash;
  };
  const auto becomes = [](Outcome outcome, SkipKind skip = SkipKind::none) {
    return [=](Result& result) { end_as(result, outcome, skip); };
  };
  return {
      {"fails", [](const Result& result) { return !is_fault(result.outcome); }, becomes(Outcome::fail)},
      {"crashes", [](const Result& result) { return result.outcome != Outcome::crash; },
       becomes(Outcome::crash)},
      {"hangs", fails, becomes(Outcome::timeout)},
      {"unsupported", worked, becomes(Outcome::unsupported)},
      {"blocked", worked, becomes(Outcome::blocked)},
      {"not applicable", worked, becomes(Outcome::skipped, SkipKind::not_applicable)},
      {"skipped by the config", worked, becomes(Outcome::skipped, SkipKind::configured)},
      {"supplied", worked, becomes(Outcome::skipped, SkipKind::supplied)},
      {"put down to PyTorch", worked, becomes(Outcome::skipped, SkipKind::environment)},
      {"waived", [](const Result& result) { return result.outcome == Outcome::pass && !result.waived; },
       [](Result& result) { result.waived = true; }},
      {"refuses another kind", has_calls, [](Result& result) { result.op.refused["broadcast"] = 1; }},
      {"refuses more of a kind",
       [=](const Result& result) { return has_calls(result) && !result.op.refused.empty(); },
       [](Result& result) { ++result.op.refused.begin()->second; }},
      {"has another finding", fails_calls,
       [](Result& result) { result.findings.push_back({.key = "buffer:out", .calls = 1}); }},
      {"is always wrong", fails_calls, [](Result& result) { result.findings.front().key = "result"; }},
      {"is wrong in more calls", [=](const Result& result) { return fails(result) && has_calls(result); },
       [](Result& result) { result.findings.front().calls = 6; }},
      {"fails at another step", [=](const Result& result) { return fails(result) && result.op.name.empty(); },
       [](Result& result) { result.findings = {{.key = "check:the_first_step"}}; }},
      {"falls back",
       [](const Result& result) {
         return is_listed_by_operator(result.id) && result.op.calls > 0 && result.op.route != Route::fallback;
       },
       [](Result& result) { result.op.route = Route::fallback; }}};
}

Baseline baseline_of(const Run& run) { return update_baseline({.depth = Depth::standard}, run); }

TEST_CASE("any result that gets worse fails both the gate and the comparison") {
  std::mt19937 random(4);
  const Catalog catalog = operator_catalog();
  std::set<std::string> tried;
  for (int round = 0; round < 12; ++round) {
    const Run run = run_with_counts(catalog, random);
    const Baseline baseline = baseline_of(run);
    INFO(serialize_baseline(baseline));
    REQUIRE(held_against(run, baseline, catalog).verdict.gate == Gate::pass);
    REQUIRE(RunDiff(run, run).exit_code() == kExitPassed);
    for (size_t index = 0; index < run.results.size(); ++index) {
      for (const auto& [name, applies, apply] : worsenings()) {
        if (applies(run.results[index])) {
          Run worse = run;
          apply(worse.results[index]);
          tried.insert(name);
          INFO(run.results[index].id << " " << name);
          CHECK(held_against(worse, baseline, catalog).verdict.gate == Gate::fail);
          CHECK(RunDiff(run, worse).exit_code() == kExitFailed);
        }
      }
    }
  }
  CHECK(tried.size() == worsenings().size());
}

/// Whether the gate passes when one failing operator case changes like this.
bool stays_green(const std::vector<CaseFinding>& before, const Counts& refused,
                 const std::function<void(Run&)>& change) {
  const Catalog catalog = operator_catalog();
  Run run{.generator = kGeneratorVersion, .results = {blank_result({catalog.cases.data()})}};
  Result& result = run.results.front();
  result.outcome = Outcome::fail;
  result.findings = before;
  result.op.refused = refused;
  const Baseline baseline = baseline_of(run);
  change(run);
  return held_against(run, baseline, catalog).verdict.gate == Gate::pass;
}

TEST_CASE("a case that is partly mended is not worse") {
  const auto now_finds = [](const std::string& key) {
    return [=](Run& run) { run.results.front().findings = {{.key = key, .calls = 2}}; };
  };
  CHECK(stays_green({{.key = "result", .calls = 40}}, {}, now_finds("result:transposed")));
  CHECK(stays_green({{.key = "result:transposed", .calls = 4}}, {}, now_finds("result:in_place+transposed")));
  CHECK_FALSE(stays_green({{.key = "result:sample", .calls = 4}}, {}, now_finds("result:transposed")));
  CHECK(stays_green({{.key = "result", .calls = 4}}, {{"sample", 30}},
                    [](Run& run) { run.results.front().op.refused = {{"gapped", 2}}; }));
}

TEST_CASE("numbers of calls are compared only under the same settings") {
  const auto with_seed = [](uint64_t seed) {
    return [=](Run& run) {
      run.seed = seed;
      run.results.front().findings.front().calls = 30;
    };
  };
  CHECK_FALSE(stays_green({{.key = "result:sample", .calls = 4}}, {}, with_seed(0)));
  CHECK(stays_green({{.key = "result:sample", .calls = 4}}, {}, with_seed(1)));
}

TEST_CASE("new calls may show in one dtype what is known of another") {
  const Catalog catalog = operator_catalog();
  const auto is_green = [&](const std::string& other_id, const std::string& key, uint64_t seed) {
    Run run{.generator = kGeneratorVersion};
    for (const auto& [id, known] :
         {std::pair{catalog.cases.front().id, std::string("result:gapped")}, {other_id, key}}) {
      Result& result = run.results.emplace_back(blank_result({catalog.find(id)}));
      result.outcome = Outcome::fail;
      result.findings = {{.key = known, .calls = 4}};
    }
    Run next = run;
    next.seed = seed;
    next.results.front().findings.push_back({.key = key, .calls = 1});
    const bool passes = held_against(next, baseline_of(run), catalog).verdict.gate == Gate::pass;
    CHECK(passes == (RunDiff(run, next).exit_code() == kExitPassed));
    return passes;
  };
  const std::string other_dtype = "ops.aten.add.Tensor/dtype=float16";
  CHECK(is_green(other_dtype, "result:channels_last", 1));
  CHECK_FALSE(is_green(other_dtype, "result:channels_last", 0));
  CHECK_FALSE(is_green(other_dtype, "result:sample", 1));
  CHECK_FALSE(is_green("ops.aten.add.Scalar/dtype=float16", "result:channels_last", 1));
}

TEST_CASE("a pass that the flags or PyTorch leave out is noted, and does not fail the gate") {
  std::mt19937 random(5);
  const Catalog catalog = operator_catalog();
  Run run = run_with_counts(catalog, random);
  end_as(run.results.back(), Outcome::pass);
  const Baseline baseline = baseline_of(run);
  end_as(run.results.back(), Outcome::skipped,
         GENERATE(SkipKind::opt_in, SkipKind::no_python, SkipKind::torch_version, SkipKind::inconclusive));
  const Run again = held_against(run, baseline, catalog);
  CHECK(again.verdict.gate == Gate::pass);
  CHECK(again.verdict.notes == Words{"1 case that passed in the baseline did not run: copy.b."});
  CHECK(update_baseline(baseline, again).shown.at("copy.b").worked);
}

}  // namespace
}  // namespace conform::testing
