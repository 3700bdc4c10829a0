#include <filesystem>

#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/operators/sample_file.h"
#include "harness/catalog/plan.h"
#include "harness/results/skip_rules.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

using nlohmann::json;

/// What operator cases need.
std::string foundation() {
  const std::string matrix =
      R"("matrix": {"dtype": ["float32", "float16", "bfloat16", "int64", "bool", "float64",)"
      R"("int32", "int16", "int8", "uint8", "complex64", "complex128"]})";
  // Ordered, as ids depend on the order of a matrix's keys.
  auto file = nlohmann::ordered_json::parse(case_file({
      declare("tensor.holds", R"("provides": {"parameter": "dtype"}, )" + matrix),
      declare("device.has",
              R"("provides": {"parameter": "what"}, "matrix": {"what": ["autograd",)"
              R"("multi_device", "storage", "generator", "device_synchronize", "memory_statistics"]})"),
      declare("tensor.threads"),
      declare("copy.round_trip", matrix),
      declare("copy.lazy_source",
              R"("matrix": {"bit": ["negative"], "dtype": ["float32"], "direction": ["within"]})"),
      declare("copy.lazy_source",
              R"("matrix": {"bit": ["conjugate"], "dtype": ["complex64"], "direction": ["within"]})"),
      declare("workload.last"),
  }));
  for (const char* slug : {kCommonOperatorsMatch, kOtherOperatorsMatch, kOperatorsRefuse}) {
    auto requirement = file["requirements"][0];
    requirement["slug"] = slug;
    file["requirements"].push_back(requirement);
  }
  return file.dump();
}

Catalog with_operators(const std::string& built_in, const std::string& vendors = "",
                       const OperatorSettings& settings = {}) {
  const TemporaryFolder folder;
  folder.write("ours/base.json", foundation());
  folder.write("ours/ops.json", "{\"format\": 1,\n" + built_in + "}");
  folder.write("theirs/ops.json", R"({"format": 1, "operators": [)" + vendors + "]}");
  return load_catalog({folder.path() / "ours", folder.path() / "theirs"}, {"probe"}, settings);
}

Words operator_ids(const Catalog& catalog) {
  Words ids;
  for (const Case& point : catalog.cases) {
    if (point.area == "ops") {
      ids.push_back(point.id);
    }
  }
  return ids;
}

const std::string kAbs =
    R"("operators": [{"operator": "aten::abs", "dtypes": ["fp32", "int8"], "calls": [{"self": [2]}]}])";

OperatorSettings recorded(const Words& names, const Words& in_sample_sets) {
  OperatorSettings settings;
  for (const std::string& sample_set : in_sample_sets) {
    for (const std::string& name : names) {
      settings.samples.by_name[sample_set].operators[name] = {10, 20};
    }
  }
  return settings;
}

TEST_CASE("an overload has one case for each dtype, with the calls of every source") {
  const Catalog catalog =
      with_operators(kAbs,
                     R"({"operator": "aten::abs.default", "dtypes": ["float32"], "calls": [{"self": [3]}]},)"
                     R"({"operator": "vendor::op", "twin": "aten::abs", "dtypes": ["bool"], "calls": [{}]})",
                     recorded({"aten::abs", "aten::add.Tensor"}, {"float32", "invalid", "int8"}));
  CHECK(operator_ids(catalog) == Words{"ops.aten.abs.default/dtype=float32",
                                       "ops.aten.abs.default/inputs=invalid",
                                       "ops.aten.abs.default/dtype=int8", "ops.aten.add.Tensor/dtype=float32",
                                       "ops.aten.add.Tensor/inputs=invalid", "ops.aten.add.Tensor/dtype=int8",
                                       "ops.vendor.op.default/dtype=bool"});
  CHECK(catalog.find("workload.last") == &catalog.cases.back());

  const Case& merged = *catalog.find("ops.aten.abs.default/dtype=float32");
  CHECK(merged.parameters["calls"].size() == 2);
  CHECK_THAT(merged.parameters["calls"][0]["place"].get<std::string>(),
             ContainsSubstring("ours/ops.json:2:79"));
  CHECK(merged.parameters["recorded"]["length"] == 20);
  CHECK(merged.needs == Words{"tensor.holds/dtype=float32", "copy.round_trip/dtype=float32"});
  CHECK_FALSE(catalog.find("ops.aten.abs.default/dtype=int8")->parameters.contains("recorded"));
  CHECK(catalog.find("ops.vendor.op.default/dtype=bool")->parameters["twin"] == "aten::abs");

  const auto standing = [&](const std::string& id) {
    return name_of(catalog.find(id)->depth) + " " + catalog.find(id)->requirement;
  };
  CHECK(standing(merged.id) == "quick common-operators-match-the-cpu");
  CHECK(standing("ops.aten.add.Tensor/dtype=float32") == "standard other-operators-match-the-cpu");
  CHECK(standing("ops.aten.add.Tensor/dtype=int8") == "deep other-operators-match-the-cpu");
  CHECK(standing("ops.aten.abs.default/inputs=invalid") == "standard operators-refuse-invalid-input");
  CHECK(standing("ops.vendor.op.default/dtype=bool") == "quick other-operators-match-the-cpu");
}

TEST_CASE("policies add their keys and exclude cases") {
  const Catalog catalog = with_operators(
      kAbs +
      R"(, "policies": [{"operators": "abs", "reason": "r", "dtypes": ["int8"], "exclude": true},)"
      R"({"operators": "a*", "reason": "r", "compare": "exact"}, {"operators": "neg", "reason": "r", "exclude": true}])");
  REQUIRE(operator_ids(catalog) == Words{"ops.aten.abs.default/dtype=float32"});
  CHECK(catalog.find(operator_ids(catalog).front())->parameters["policy"] == json{{"compare", "exact"}});
}

TEST_CASE("a mistake in a call is named with its place") {
  const auto [call, message] = GENERATE(table<std::string, std::string>({
      {R"({"x": {"size": [2]}})",
       "2:54: /operators/0/calls/0/x/size: unknown key 'size'; did you mean 'sizes'?"},
      {R"({"x": [{"sizes": [2], "dtype": "flaot32"}]})", "/x/0/dtype: unknown dtype 'flaot32'"},
      {R"({"dtype": "flaot32"})", "unknown dtype"},
      {R"({"x": {"sizes": [5000, 5000]}})", "more than the limit of"},
      {R"({"x": {"sizes": [3], "strides": [16000000]}})", "more than the limit of"},
      {R"({"x": {"sizes": [-1]}})", "must be from 0"},
      {R"({"x": {"sizes": [2, 2], "strides": [1]}})", "expected 2 strides"},
      {R"({"x": {"sizes": [2], "offset": 1}})", "needs 'strides'"},
      {R"({"x": {"sizes": [3], "values": [1, 2]}})", "expected 3 values, found 2"},
      {R"({"x": {"values": [[1], [1, 2]]}})", "has another shape"},
      {R"({"x": {"dtype": "bool"}})", "needs 'sizes' or 'values'"},
      {R"({"x": {"sizes": [2], "range": [3, 3]}})", "a bound above it"},
      {R"({"x": {"sizes": [2], "fill": "sortd"}})", "did you mean 'sorted'?"},
      {R"({"x": {"real": 1}})", "'imag' is missing"},
      {R"({"raises": true, "returns": [1]})", "excludes 'returns'"},
      {"", "would check nothing"},
  }));
  const std::string entry = R"("operators": [{"operator": "a::b", "calls": [ )" + call + "]}]";
  CHECK_THAT(input_error([&] { with_operators(entry); }), ContainsSubstring(message));
}

TEST_CASE("a mistake in an entry is refused") {
  const auto error_of = [](const std::string& entries) {
    return input_error([&] { with_operators(kAbs, entries); });
  };
  CHECK_THAT(error_of(R"({"operator": "abs", "calls": [{}]})"), ContainsSubstring("is not an operator"));
  CHECK_THAT(error_of(R"({"operator": "a::b", "dtypes": ["uint16"], "calls": [{}]})"),
             ContainsSubstring("no capability check"));
  CHECK_THAT(
      error_of(
          R"({"operator": "a::b", "twin": "c::d", "calls": [{}]}, {"operator": "a::b", "twin": "c::e", "calls": [{}]})"),
      ContainsSubstring("has another twin"));
}

TEST_CASE("a selection reaches only the sweeps that it could use") {
  const Words standard{"float32", "float16", "bfloat16", "int64", "bool", "invalid"};
  CHECK(sample_sets_reached({}) == standard);
  CHECK(sample_sets_reached({.depth = Depth::deep}) == sample_sets());
  CHECK(sample_sets_reached({.depth = Depth::quick, .only = {"ops.aten.abs.default/dtype=int8"}}).empty());
  for (const char* pattern : {"ops", "*", "o?s.*", "*linalg*", "ops.aten.add.Tensor", "ops.aten.a*.out"}) {
    CHECK(sample_sets_reached({.only = {pattern}}) == standard);
  }
  CHECK(
      sample_sets_reached({.only = {"copy", "copy.*", "ops.vendor.*", "*/dtype=int8", "*,view=*"}}).empty());
  CHECK(sample_sets_reached({.only = {"ops.aten.abs.default/dtype=int8", "*=b*"}}) ==
        Words{"bfloat16", "bool", "int8"});
  CHECK(sample_sets_reached({.skip = {"ops"}}).empty());
  CHECK(sample_sets_reached({.skip = {"*/dtype=*", "ops.aten.a*", "ops.aten.?.?"}}) == Words{"invalid"});
}

TEST_CASE("a pattern for calls that are not loaded may skip, and may select only when recording failed") {
  const Catalog cold = with_operators(kAbs);
  CHECK(input_error([&] { make_plan(cold, {.skip = {"ops.aten.neg.*"}}); }) == "no error");
  CHECK_THAT(input_error([&] { make_plan(cold, {.skip = {"ops.vendr.*"}}); }),
             ContainsSubstring("matches no case"));
  CHECK_THAT(input_error([&] { make_plan(cold, {.only = {"ops.*=uint8"}}); }),
             ContainsSubstring("--depth deep"));

  const Catalog failed = with_operators(kAbs, "", {.samples = {.failure = "no numpy"}});
  const Plan plan = make_plan(failed, {.only = {"ops.aten.neg.*"}, .skip = {"ops.recorded_calls"}});
  REQUIRE(plan.size() == 1);
  const Result result = result_without_running(plan.front(), {}, {}, {}, nullptr).value();
  CHECK(result.outcome == Outcome::error);
  CHECK_THAT(result.message, ContainsSubstring("no numpy"));
}

TEST_CASE("a sweep's file is refused after any change to it or to its sources") {
  const TemporaryFolder folder;
  const std::string source = folder.path() / "source";
  folder.write("source", "one");
  write_sample_set(folder.path(), "bool", {{"aten::a", "first\n"}, {"aten::b.c", "second"}}, {source});
  const SampleSetIndex index = read_sample_set(folder.path(), "bool").value();
  const std::string whole = read_input(index.file);
  const auto [offset, length] = index.operators.at("aten::b.c");
  CHECK(whole.substr(offset, length) == "second");

  size_t accepted = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      folder.write("bool.calls", damaged);
      accepted += read_sample_set(folder.path(), "bool") ? 1 : 0;
    }
  }
  CHECK(accepted == 0);
  folder.write("int8.calls", whole);
  CHECK_FALSE(read_sample_set(folder.path(), "int8"));
  folder.write("bool.calls", whole);
  CHECK(read_sample_set(folder.path(), "bool"));
  folder.write("source", "another");
  CHECK_FALSE(read_sample_set(folder.path(), "bool"));
}

}  // namespace
}  // namespace conform::testing
