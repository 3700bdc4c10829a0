#include "harness/catalog/plan.h"

#include "harness/base/text.h"
#include "harness/results/skip_rules.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

const Catalog& sample() {
  static const Catalog catalog = catalog_of(
      {declare("registration.fresh", R"("worker": "fresh")"), declare("copy.basic"),
       declare("copy.view", R"("matrix": {"n": [1, 2]}, "needs": ["copy.basic"], "uses": ["streams"])"),
       declare("copy.deep", R"("depth": "deep")"),
       declare("memory.huge", R"("with": "large", "needs": ["copy.basic"])"),
       declare("streams.present", R"("provides": "streams", "needs": ["copy.basic"])"),
       declare("process.clean_exit")});
  return catalog;
}

/// The ids, with a prerequisite's in brackets.
std::string planned(const Selection& selection) {
  Words ids;
  for (const PlannedCase& entry : make_plan(sample(), selection)) {
    ids.push_back(entry.prerequisite ? "[" + entry.definition->id + "]" : entry.definition->id);
  }
  return join(ids, " ");
}

std::string refusal(const Selection& selection) {
  return input_error([&] { make_plan(sample(), selection); });
}

std::optional<Result> settle(Case point, const std::vector<Result>& needs = {},
                             const Selection& selection = {},
                             const RuntimeInfo& host = {.torch_version = "2.10.0+cpu"}) {
  std::map<std::string, Result> by_id;
  for (const Result& need : needs) {
    point.needs.push_back(need.id);
    by_id[need.id] = need;
  }
  return result_without_running({&point}, selection, {.supplied = {"module"}}, host,
                                [&](const std::string& id) -> const Result& { return by_id.at(id); });
}

}  // namespace

TEST_CASE("a pattern selects an id, its family or its area") {
  for (const char* pattern : {"copy", "copy.view", "copy.view/n=1", "copy.*", "*view", "*n=?"}) {
    CHECK(selects(pattern, "copy.view/n=1"));
  }
  for (const char* pattern : {"cop", "copy.vie", "view", "copy.view/n=2", "*copy", ""}) {
    CHECK_FALSE(selects(pattern, "copy.view/n=1"));
  }
}

TEST_CASE("capabilities run first, after their needs; own workers and the exit last") {
  CHECK(planned({}) ==
        "copy.basic streams.present copy.view/n=1 copy.view/n=2 memory.huge registration.fresh "
        "process.clean_exit");
}

TEST_CASE("--only pulls in needs and uses, even skipped ones") {
  CHECK(planned({.only = {"copy.view/n=2"}, .skip = {"copy.basic"}}) ==
        "[copy.basic] [streams.present] copy.view/n=2 process.clean_exit");
  CHECK(planned({.only = {"copy.basic"}, .skip = {"process.clean_exit"}}) == "copy.basic");
}

TEST_CASE("only a case's own name reaches past the depth") {
  CHECK(planned({.only = {"copy.deep"}}) == "copy.deep process.clean_exit");
  CHECK_THAT(planned({.only = {"copy"}}), !ContainsSubstring("copy.deep"));
  CHECK_THAT(planned({.depth = Depth::deep, .only = {"copy"}}), ContainsSubstring("copy.deep"));
  CHECK_THAT(refusal({.only = {"copy.dee*"}}), ContainsSubstring("try --depth deep"));
}

TEST_CASE("an opt-in case brings its needs only when asked for") {
  CHECK(planned({.only = {"memory"}}) == "memory.huge process.clean_exit");
  CHECK(planned({.only = {"memory"}, .with = {"large"}}) == "[copy.basic] memory.huge process.clean_exit");
}

TEST_CASE("a selection that matches nothing is refused") {
  CHECK(refusal({.only = {"copy", "stream"}}) == "--only 'stream' matches no case; did you mean 'streams'?");
  CHECK(refusal({.skip = {"cpoy.*"}}) == "--skip 'cpoy.*' matches no case; did you mean 'copy.*'?");
  CHECK_THAT(refusal({.only = {"rule"}}), ContainsSubstring("that is a requirement"));
  CHECK(refusal({.only = {"copy"}, .skip = {"copy"}}) == "no case is left after --skip");
  CHECK_THAT(refusal({.with = {"omo"}}), ContainsSubstring("did you mean 'oom'?"));
}

TEST_CASE("a long chain of needs is planned in order") {
  constexpr int length = 3000;
  Words cases;
  for (int link = 0; link < length; ++link) {
    cases.push_back(
        declare("a.n" + std::to_string(link), R"("needs": ["a.n)" + std::to_string(link + 1) + "\"]"));
  }
  cases.push_back(declare("a.n" + std::to_string(length)));
  const Catalog catalog = catalog_of(cases);
  const Plan plan = make_plan(catalog, {.only = {"a.n0"}});
  REQUIRE(plan.size() == length + 1);
  for (int place = 0; place <= length; ++place) {
    REQUIRE(plan[place].definition->id == "a.n" + std::to_string(length - place));
  }
}

TEST_CASE("a case is skipped where it does not apply") {
  CHECK(settle({.torch_since = "2.13"}).value().skip == SkipKind::torch_version);
  CHECK(settle({.torch_before = "2.10"}).value().skip == SkipKind::torch_version);
  CHECK_FALSE(settle({.torch_since = "2.9", .torch_before = "2.11"}));
  CHECK_FALSE(settle({.torch_since = "2.10"}));
  CHECK(settle({.opt_in = "oom"}).value().opt_in == "oom");
  CHECK_FALSE(settle({.opt_in = "oom"}, {}, {.with = {"oom"}}));
  CHECK(settle({.probe = {"f", "/p.py"}}).value().skip == SkipKind::no_python);
  CHECK_FALSE(settle({.probe = {"f", "/p.py"}}, {}, {}, {.python_version = "3.13"}));
  CHECK(settle({.about = "module"}).value().skip == SkipKind::supplied);
  CHECK_FALSE(settle({.about = "name"}));
}

TEST_CASE("a case inherits from its needs, and names the root") {
  const Result passed{.id = "a.passed", .outcome = Outcome::pass};
  const Result crashed{.id = "a.crashed", .outcome = Outcome::crash};
  const Result absent{.id = "a.absent", .outcome = Outcome::unsupported};
  const Result race{.id = "a.race", .outcome = Outcome::skipped, .skip = SkipKind::inconclusive};
  const Result torch{.id = "environment.a", .area = "environment", .outcome = Outcome::fail};

  CHECK_FALSE(settle({}, {passed}));
  CHECK(settle({}, {race}).value().skip == SkipKind::inconclusive);
  CHECK(settle({}, {race, absent}).value().outcome == Outcome::unsupported);
  CHECK(settle({}, {torch}).value().skip == SkipKind::environment);
  CHECK(settle({}, {{.id = "a.error", .outcome = Outcome::error}}).value().outcome == Outcome::not_run);
  CHECK(settle({.opt_in = "oom"}, {crashed}).value().outcome == Outcome::skipped);

  const Result blocked = settle({.id = "a.middle"}, {absent, crashed, race}).value();
  const Result last = settle({.id = "a.last"}, {passed, blocked}).value();
  CHECK(last.outcome == Outcome::blocked);
  CHECK(last.cause == "a.crashed");
  CHECK(last.message == "needs a.crashed, which failed");
}

}  // namespace conform::testing
