#include "harness/base/json_input.h"

#include "tests/unit/support.h"

namespace conform::testing {
namespace {

std::string parse_error(const std::string& text) {
  return input_error([&] { JsonFile("f.json", text); });
}

}  // namespace

TEST_CASE("a BOM, CRLF and comments read like a clean file, and keys keep their order") {
  const JsonFile file("f.json", "\xEF\xBB\xBF// first\r\n{\"z\": 1/* , */, \"a\": [true, -2.5] // last\r\n}");
  const std::vector<JsonValue> members = file.root().members();
  REQUIRE(members.size() == 2);
  CHECK(members[0].key() == "z");
  CHECK(members[0].integer() == 1);
  CHECK(members[1].items().at(1).number() == -2.5);
  CHECK(members[1].place() == "f.json:2:17");
}

TEST_CASE("errors give the line, the column in characters and the pointer") {
  const JsonFile file("f.json", "{\"a/b\": [1,2/*x*/,\n \"é\", {\"levle\": null}]}");
  const std::vector<JsonValue> items = file.root().at("a/b").items();
  CHECK(input_error([&] { items[1].text(); }) == "f.json:1:12: /a~1b/1: expected a string, found 2");
  CHECK(input_error([&] { items[2].integer(); }) == "f.json:2:2: /a~1b/2: expected an integer, found \"é\"");
  CHECK(input_error([&] { items[3].allow_keys({"level"}); }) ==
        "f.json:2:8: /a~1b/3/levle: unknown key 'levle'; did you mean 'level'?");
  CHECK(input_error([&] { items[3].at("id"); }) == "f.json:2:7: /a~1b/3: the key 'id' is missing");
  CHECK_THAT(input_error([&] { items[2].choice<Level>("level"); }),
             ContainsSubstring("choices are must, should"));
}

TEST_CASE("damaged JSON is refused with its place") {
  CHECK(parse_error("{\"a\": {\"b\": 1,\n\"b\": 2}}") == "f.json:2:1: /a/b: repeated key 'b'");
  CHECK_THAT(parse_error("{\n\"a\" 1}"), ContainsSubstring("f.json:2:5: not valid JSON: unexpected number"));
  CHECK_THAT(parse_error(""), ContainsSubstring("f.json:1:1: not valid JSON"));
  CHECK_THAT(parse_error("{} {}"), ContainsSubstring("expected end of input"));
  CHECK_THAT(parse_error("[1e999]"), ContainsSubstring("number overflow"));
  CHECK_THAT(parse_error("[\"\xff\"]"), ContainsSubstring("UTF-8"));
  CHECK_THAT(parse_error(std::string("{}\0x", 4)), ContainsSubstring("f.json:1:3: holds a zero byte"));
  CHECK_THAT(parse_error(std::string("{\0}\0x", 5)), ContainsSubstring("f.json:1:3: not valid JSON"));
  CHECK_THAT(parse_error(std::string("{\0}\0\0\xD8", 6)), ContainsSubstring("it starts as UTF-16"));
  CHECK_THAT(parse_error(std::string("{\0}\0\0\0x\0", 8)), ContainsSubstring("it starts as UTF-16"));
  CHECK_THAT(parse_error("[,]"), ContainsSubstring("f.json:1:2: not valid JSON"));
  CHECK_THAT(parse_error("[1,,]"), ContainsSubstring("f.json:1:4: not valid JSON"));
}

TEST_CASE("limits are stated") {
  CHECK(parse_error(std::string(kMaxInputDepth, '[') + std::string(kMaxInputDepth, ']')) == "no error");
  CHECK_THAT(parse_error(std::string(100000, '[')), ContainsSubstring("the limit of 64 levels"));
  CHECK_THAT(input_error([] { JsonFile("f.json", "9223372036854775808").root().integer(); }),
             ContainsSubstring("below 2^63"));
  const TemporaryFolder folder;
  folder.write("f", "12345");
  CHECK(read_input(folder.path() / "f", 5) == "12345");
  CHECK_THAT(input_error([&] { read_input(folder.path() / "f", 4); }), ContainsSubstring("limit of 4 bytes"));
  CHECK_THAT(input_error([&] { read_input(folder.path() / "g"); }), ContainsSubstring("No such file"));
  CHECK_THAT(input_error([&] { read_input(folder.path()); }), ContainsSubstring("Is a directory"));
}

TEST_CASE("a mutated file is read or refused with a place") {
  const std::string clean = "{\"a\": [1, -2.5e3, \"x\"], /* c */ \"b\": {\"c\": null} // d\n}";
  const std::string bytes = "{}[],:\"/*\\1e-\n\xff";
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    std::string text = clean;
    text.replace(random() % text.size(), random() % 4, random() % 3, bytes[random() % bytes.size()]);
    const std::string error = parse_error(text);
    CAPTURE(text, error);
    REQUIRE((error == "no error" || error.starts_with("f.json:")));
  }
}

}  // namespace conform::testing
