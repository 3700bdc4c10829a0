#include "harness/catalog/catalog.h"

#include <numeric>

#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "tests/unit/support.h"

namespace conform::testing {
namespace {

std::string dtype_checks() {
  return declare("device.dtype",
                 R"("matrix": {"dtype": ["float32", "int8"]}, "provides": {"parameter": "dtype"})");
}

Words ids_of(const Catalog& catalog) {
  Words ids;
  for (const Case& point : catalog.cases) {
    ids.push_back(point.id);
  }
  return ids;
}

std::string numbers(int count) {
  Words values;
  for (int value = 0; value < count; ++value) {
    values.push_back(std::to_string(value));
  }
  return "[" + join(values, ",") + "]";
}

}  // namespace

TEST_CASE("a matrix expands in the order written, less its exclusions") {
  const Catalog catalog = catalog_of({declare("copy.a", R"("parameters": {"sizes": [2, 3]},
      "matrix": {"z": [-1, 2], "a": [true, "x"]}, "exclude": [{"z": 2, "a": true}])")});
  CHECK(ids_of(catalog) == Words{"copy.a/z=-1,a=true", "copy.a/z=-1,a=x", "copy.a/z=2,a=x"});
  CHECK(catalog.find("copy.a/z=2,a=x")->parameters.dump() == R"({"a":"x","sizes":[2,3],"z":2})");
  CHECK(catalog.find("copy.a") == nullptr);
}

TEST_CASE("dtypes are normalised and needed") {
  const std::string spelling = GENERATE("torch.float32", "Float32", "fp32", "float");
  const Catalog catalog = catalog_of(
      {dtype_checks(),
       declare("copy.a",
               R"("parameters": {"host_dtype": "double", "to_dtype": "int8"}, "matrix": {"dtype": [")" +
                   spelling + "\"]}")});
  const Case* point = catalog.find("copy.a/dtype=float32");
  REQUIRE(point != nullptr);
  CHECK(point->needs == Words{"device.dtype/dtype=float32", "device.dtype/dtype=int8"});
  CHECK(point->parameters["host_dtype"].get<std::string>() == "float64");
  CHECK(catalog.find("device.dtype/dtype=int8")->needs.empty());
}

TEST_CASE("needs resolve to capabilities and to the combinations that agree") {
  const Catalog catalog = catalog_of(
      {declare("device.two", R"("provides": "multi_device", "parameters": {"on": "second"})"),
       declare("copy.a", R"("matrix": {"n": [1, 2], "m": [1, 2]})"),
       declare("copy.b", R"("matrix": {"n": [2], "on": ["first", "second"]}, "needs": ["copy.a"])"),
       declare("copy.c",
               R"("needs": ["multi_device", "device.two", "copy.a/n=1,m=2"], "uses": ["multi_device"])"),
       declare("copy.d", R"("parameters": {"m": 1}, "needs": ["copy.a"])")});
  CHECK(catalog.find("copy.b/n=2,on=first")->needs == Words{"copy.a/n=2,m=1", "copy.a/n=2,m=2"});
  CHECK(catalog.find("copy.b/n=2,on=second")->needs.back() == "device.two");
  CHECK(catalog.find("copy.c")->needs == Words{"device.two", "copy.a/n=1,m=2"});
  CHECK(catalog.find("copy.c")->uses == Words{"device.two"});
  CHECK(catalog.find("copy.d")->needs == Words{"copy.a/n=1,m=1", "copy.a/n=2,m=1"});
}

TEST_CASE("cases are ordered by area, across folders that may overlap") {
  const TemporaryFolder folder;
  folder.write("b/z.json", case_file({declare("acme.a"), declare("ops.a"), declare("copy.z")}));
  folder.write("a/a.json", R"({"format": 1, "cases": [)" + declare("copy.y", R"("python": "p.f")") + "]}");
  folder.write("a/p.py", "def f(probe): ...\r\n");
  folder.write(".cache/junk.json", "junk");
  const Catalog catalog = load_catalog({folder.path(), folder.path() / "b"}, {"probe"}, {});
  CHECK(ids_of(catalog) == Words{"copy.y", "copy.z", "ops.a", "acme.a"});
  CHECK(catalog.requirements.at("rule").area == "copy");
  CHECK(catalog.cases[0].probe.name == "f");
  CHECK(catalog.cases[0].probe.python_file == std::filesystem::canonical(folder.path() / "a/p.py"));
}

TEST_CASE("a mistake in a case is named with its place") {
  const auto [members, message] = GENERATE(table<std::string, std::string>({
      {R"("nedes": [])", "unknown key 'nedes'; did you mean 'needs'?"},
      {R"("needs": ["float23"])", "unknown capability 'float23'; did you mean 'float32'?"},
      {R"("needs": ["device.dtpye"])", "unknown case 'device.dtpye'; did you mean 'device.dtype'?"},
      {R"("needs": ["copy.a"])", "a cycle of needs: copy.a -> copy.a"},
      {R"("needs": ["process.clean_exit"])", "none can need it"},
      {R"("uses": ["device.dtype"])", "unknown capability"},
      {R"("needs": ["device.dtype"], "parameters": {"dtype": "half"})",
       "no combination of device.dtype agrees"},
      {R"("parameters": {"dtype": "half"})", "the capability 'float16', which no case provides"},
      {R"("parameters": {"on": "third"})", "unknown device 'third'"},
      {R"("matrix": {"dtype": ["flaot32"]})", "unknown dtype 'flaot32'; did you mean 'float32'?"},
      {R"("matrix": {"dtype": ["float", "fp32"]})", "repeated value 'float32'"},
      {R"("matrix": {"n": []})", "an empty list"},
      {R"("matrix": {"n": [1.5]})", "only words, integers and booleans"},
      {R"("matrix": {"n": ["a b"]})", "cannot be part of an id"},
      {R"("matrix": {"n": [1]}, "parameters": {"n": 1})", "in 'parameters' too"},
      {R"("matrix": {"n": [1, 2]}, "exclude": [{"n": 3}])", "the exclusion matches nothing"},
      {R"("matrix": {"n": [1, 2]}, "exclude": [{"m": 1}])", "unknown key 'm'"},
      {R"("matrix": {"n": [1]}, "exclude": [{"n": 1}])", "leave no case"},
      {R"("matrix": {"n": )" + numbers(101) + R"(, "m": )" + numbers(100) + "}",
       "limit of 10000 combinations"},
      {R"("provides": "int8")", "already provided by device.dtype/dtype=int8"},
      {R"("provides": "a.b")", "cannot name a capability"},
      {R"("python": "probes.chekc")", "defines no function 'chekc'; did you mean 'check'?"},
      {R"("python": "probes.commented")", "defines no function"},
      {R"("python": "probe.check")", "did you mean 'probes.py'?"},
      {R"("python": "probes.check", "probe": "probe")", "exactly one of"},
      {R"("judges_exit": true)", "a shared worker"},
      {R"("torch": {"since": "latest"})", "is not a version"},
      {R"("torch": {"since": "2.13", "before": "2.9"})", "no version is in this range"},
      {R"("timeout_scale": 0)", "must be above 0"},
      {R"("with": "larg")", "did you mean 'large'?"},
  }));
  const Words cases = {dtype_checks(), declare("copy.a", members)};
  CHECK_THAT(input_error([&] { catalog_of(cases); }), ContainsSubstring("cases.json:4:") &&
                                                          ContainsSubstring(": /cases/1") &&
                                                          ContainsSubstring(message));
}

TEST_CASE("a mistake in a file is named") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"{}", "the key 'format' is missing"},
      {R"({"format": 2, "novel": 1})", "reads format 1, not 2"},
      {case_file({}), "no case checks the requirement 'rule'"},
      {case_file({declare("copy")}), "is not an id"},
      {case_file({declare("copy.a;b")}), "is not an id"},
      {case_file({declare("copy.a"), declare("copy.a")}), "duplicate id 'copy.a', also at"},
      {case_file({R"({"id": "copy.a", "requirement": "rule"})"}), "exactly one of"},
      {case_file({R"({"id": "copy.a", "requirement": "rul", "probe": "probe"})"}), "did you mean 'rule'?"},
      {case_file({R"({"id": "copy.a", "requirement": "rule", "probe": "prob"})"}), "did you mean 'probe'?"},
      {case_file(
           {declare("a.a", R"("provides": "a", "needs": ["a.b"])"), declare("a.b", R"("uses": ["a"])")}),
       "a.a -> a.b -> a.a"},
  }));
  const TemporaryFolder folder;
  folder.write("cases.json", text);
  CHECK_THAT(input_error([&] { load_catalog({folder.path()}, {"probe"}, {}); }), ContainsSubstring(message));
}

TEST_CASE("a folder must hold cases, and a requirement is defined once") {
  const TemporaryFolder folder;
  const auto load = [&] { load_catalog({folder.path()}, {"probe"}, {}); };
  CHECK_THAT(input_error([&] { load_catalog({folder.path() / "x"}, {}, {}); }),
             ContainsSubstring("no such folder"));
  CHECK_THAT(input_error(load), ContainsSubstring("holds no *.json"));
  folder.write("a.json", case_file({declare("copy.a")}));
  folder.write("b.json", case_file({declare("copy.b")}));
  CHECK_THAT(input_error(load),
             ContainsSubstring("duplicate requirement 'rule'") && ContainsSubstring("a.json:1:"));
}

TEST_CASE("a requirement is explained only by one that exists") {
  const TemporaryFolder folder;
  nlohmann::json file = nlohmann::json::parse(case_file({declare("copy.a")}));
  file["requirements"][0]["explained_by"] = {"rul"};
  folder.write("a.json", file.dump());
  CHECK_THAT(input_error([&] { load_catalog({folder.path()}, {"probe"}, {}); }),
             ContainsSubstring("did you mean 'rule'?"));
}

TEST_CASE("no file of cases is passed over in silence") {
  const TemporaryFolder folder;
  folder.write("first.JSON", case_file({declare("copy.a")}));
  folder.write("second.jsonc", R"({"format": 1, "cases": [)" + declare("copy.b") + "]}");
  folder.write("third.txt", case_file({}));
  folder.write("notes.txt", "Not cases.");
  const Catalog catalog = load_catalog({folder.path()}, {"probe"}, {});
  CHECK(catalog.cases.size() == 2);
  CHECK(catalog.unread_files == Words{folder.path() / "third.txt"});
}

TEST_CASE("a matrix that would copy too much is refused before it does") {
  const auto numbers = [](int count) {
    std::vector<int> list(count);
    std::iota(list.begin(), list.end(), 0);
    return nlohmann::json(list).dump();
  };
  const std::string keys =
      R"("parameters": {"table": )" + numbers(5000) + R"(}, "matrix": {"a": )" + numbers(5000) + "}";
  CHECK_THAT(input_error([&] { catalog_of({declare("copy.a", keys)}); }),
             ContainsSubstring("copied into 5000 cases"));
}

}  // namespace conform::testing
