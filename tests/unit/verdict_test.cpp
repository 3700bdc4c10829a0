#include "harness/gate/verdict.h"

#include "harness/base/text.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

Run passing() {
  Run run;
  add_result(run, "copy.basic", Outcome::pass);
  return run;
}

int code_of(const Run& run) { return exit_code(judged(run)); }
bool meets(const Run& run, Profile profile = Profile::full) { return judge(run).profiles.at(profile); }
std::string reasons(const Run& run) { return join(judge(run).reasons, " "); }

}  // namespace

TEST_CASE("each outcome of a must has its exit code") {
  const auto [outcome, code] = GENERATE(table<Outcome, int>({{Outcome::pass, 0},
                                                             {Outcome::fail, 1},
                                                             {Outcome::crash, 1},
                                                             {Outcome::timeout, 1},
                                                             {Outcome::unsupported, 0},
                                                             {Outcome::skipped, 0},
                                                             {Outcome::error, 4},
                                                             {Outcome::not_run, 4}}));
  Run run = passing();
  add_result(run, "copy.other", outcome);
  CHECK(code_of(run) == code);
  CHECK(meets(run) == (outcome == Outcome::pass));
}

TEST_CASE("a failed should gates with --strict, or when it blocks a must") {
  Run run = passing();
  add_result(run, "copy.advice", Outcome::crash, Level::should);
  add_result(run, "copy.more_advice", Outcome::blocked, Level::should).cause = "copy.advice";
  CHECK(code_of(run) == 0);
  CHECK(meets(run));
  SECTION("strict") {
    run.policy.strict = true;
    CHECK(code_of(run) == 1);
  }
  SECTION("blocking") {
    add_result(run, "copy.rule", Outcome::blocked).cause = "copy.advice";
    CHECK(code_of(run) == 1);
    CHECK(fails_gate(judged(run), run.results[1]));
    CHECK_FALSE(meets(run));
  }
}

TEST_CASE("environment counts against nothing") {
  Run run = passing();
  run.policy = {.strict = true, .require = Profile::full};
  add_result(run, "environment.torch", Outcome::crash);
  CHECK(code_of(run) == 0);
}

TEST_CASE("an expected or waived result satisfies the gate and no profile") {
  Run run = passing();
  SECTION("expected") { add_result(run, "copy.known", Outcome::fail).expected = true; }
  SECTION("waived") { add_result(run, "copy.loose", Outcome::pass).waived = true; }
  CHECK(code_of(run) == 0);
  CHECK_FALSE(meets(run));
}

TEST_CASE("a run is incomplete when no selected case passed or failed") {
  Run run;
  CHECK(code_of(run) == 4);
  CHECK_FALSE(meets(run));
  add_result(run, "copy.basic", Outcome::pass).prerequisite = true;
  add_result(run, "environment.torch", Outcome::pass);
  add_result(run, "streams.order", Outcome::unsupported);
  add_result(run, "process.clean_exit", Outcome::pass);
  run.selection.only = {"streams"};
  CHECK(code_of(run) == 4);
  SECTION("unless those were asked for") {
    run.selection.only = {GENERATE("environment", "process.clean_exit")};
    CHECK(code_of(run) == 0);
  }
  SECTION("but a prerequisite's fault gates") {
    run.results[0].outcome = Outcome::fail;
    CHECK(code_of(run) == 1);
  }
}

TEST_CASE("how a run ended decides its exit code") {
  Run run = passing();
  run.policy.require = Profile::core;
  run.ending = Ending::harness_error;
  CHECK(code_of(run) == 4);
  CHECK_FALSE(meets(run));
  add_result(run, "copy.bad", Outcome::fail);
  CHECK(code_of(run) == 1);
  run.ending = Ending::interrupted;
  run.signal = 15;
  CHECK(code_of(run) == 143);
  run.ending = Ending::load_failed;
  CHECK(code_of(run) == 3);
  CHECK(judge(run).gate == Gate::incomplete);
}

TEST_CASE("a profile includes the smaller ones, and --require gates on it") {
  Run run = passing();
  run.capabilities["streams"] = "streams.present";
  add_result(run, "streams.present", Outcome::unsupported, Level::must, Profile::training);
  add_result(run, "copy.async", Outcome::unsupported).cause = "streams.present";
  CHECK(meets(run, Profile::inference));
  CHECK_FALSE(meets(run, Profile::training));
  CHECK_FALSE(meets(run, Profile::full));
  run.policy.require = Profile::inference;
  CHECK(code_of(run) == 0);
  run.policy.require = Profile::full;
  CHECK(code_of(run) == 1);
  CHECK(reasons(run) == "--require full is not met: 1 requirement unmet: the capability streams is absent.");
}

TEST_CASE("a partial run meets no profile, and says so") {
  Run run = passing();
  run.selection =
      GENERATE(Selection{.depth = Depth::quick}, Selection{.only = {"copy"}}, Selection{.skip = {"ops"}});
  CHECK(code_of(run) == 0);
  run.policy.require = Profile::core;
  CHECK(code_of(run) == 1);
  CHECK_THAT(reasons(run), ContainsSubstring("a partial run"));
}

TEST_CASE("a profile excuses only some skips") {
  const auto [kind, opt_in, excused] =
      GENERATE(table<SkipKind, std::string, bool>({{SkipKind::torch_version, "", true},
                                                   {SkipKind::inconclusive, "", true},
                                                   {SkipKind::not_applicable, "", true},
                                                   {SkipKind::opt_in, "large", true},
                                                   {SkipKind::opt_in, "oom", true},
                                                   {SkipKind::opt_in, "multiprocess", false},
                                                   {SkipKind::no_python, "", false},
                                                   {SkipKind::supplied, "", false},
                                                   {SkipKind::environment, "", false}}));
  Run run = passing();
  Result& result = add_result(run, "copy.skipped", Outcome::skipped);
  result.skip = kind;
  result.opt_in = opt_in;
  CHECK(meets(run) == excused);
}

TEST_CASE("an absent operator spoils a profile when nothing of its requirement passed") {
  Run run = passing();
  run.capabilities["float64"] = "device.float64";
  add_result(run, "device.float64", Outcome::unsupported, Level::should);
  add_result(run, "ops.add/dtype=float64", Outcome::unsupported).cause = "device.float64";
  CHECK(meets(run));
  add_result(run, "ops.add/dtype=int8", Outcome::unsupported);
  CHECK_FALSE(meets(run));
  add_result(run, "ops.add/dtype=float32", Outcome::pass);
  CHECK(meets(run));
}

TEST_CASE("an optional feature takes a profile only by being wrong") {
  Run run = passing();
  const Outcome outcome = GENERATE(Outcome::unsupported, Outcome::blocked, Outcome::fail);
  const std::string slug = add_result(run, "sparse.coalesce", outcome).requirement;
  CHECK_FALSE(meets(run));
  run.requirements.at(slug).optional = true;
  CHECK(meets(run) == (outcome != Outcome::fail));
}

TEST_CASE("a must with no case in the run is not met") {
  Run run = passing();
  add_result(run, "ops.deep", Outcome::pass);
  run.results.pop_back();
  CHECK_FALSE(meets(run));
}

TEST_CASE("a profile needs its operators with their ordinary calls, and its models") {
  const auto profiles_met = [](Outcome outcome, const Counts& refused,
                               Profile required_for = Profile::inference) {
    Run run;
    add_result(run, "ops.mm/dtype=float16", Outcome::pass);
    add_result(run, "ops.mm/dtype=float32", outcome).op = {
        .name = "aten::mm", .refused = refused, .required_for = required_for};
    return std::ranges::count_if(judged(run).verdict.profiles,
                                 [](const auto& entry) { return entry.second; });
  };
  CHECK(profiles_met(Outcome::pass, {{"out", 3}, {"other_dtype", 1}, {"in_place+gapped", 1}}) == 4);
  CHECK(profiles_met(Outcome::pass, {{"gradients", 3}}) == 2);
  CHECK(profiles_met(Outcome::pass, {{GENERATE("sample", "transposed", "longer+offset"), 1}}) == 1);
  CHECK(profiles_met(Outcome::unsupported, {}) == 1);
  CHECK(profiles_met(Outcome::unsupported, {}, Profile::training) == 2);
}

}  // namespace conform::testing
