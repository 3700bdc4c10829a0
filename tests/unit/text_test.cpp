#include "harness/base/text.h"

#include <fnmatch.h>

#include <cstdlib>

#include "harness/base/json_input.h"
#include "harness/base/names.h"
#include "harness/base/version.h"
#include "reports/escape.h"
#include "tests/unit/support.h"

namespace conform::testing {

TEST_CASE("printable removes what a terminal or an XML parser would act on") {
  CHECK(printable("a\x1b[1;31mred\x1b[0m\r\n\tb") == "ared\n\tb");
  CHECK(printable("a\x1b]0;title\az") == "az");
  CHECK(printable("a\x1b]8;;http://x\x1b\\link") == "alink");
  CHECK(printable("a\x1b]never closed\nnext") == "anever closed\nnext");
  CHECK(printable(std::string("a\0\x7f\xc2\x9b\xe2\x80\xaez", 9)) == "az");
  CHECK(printable("設備 é 😀") == "設備 é 😀");
  CHECK(printable("\xef\xbf\xbe\xef\xbf\xbf") == "��");
}

TEST_CASE("each byte of invalid UTF-8 is replaced") {
  CHECK(valid_utf8("a\xffz") == "a�z");
  CHECK(valid_utf8("\xc0\xaf") == "��");
  CHECK(valid_utf8("\xe0\x80\xaf") == "���");
  CHECK(valid_utf8("\xed\xa0\x80") == "���");
  CHECK(valid_utf8("\xf4\x90\x80\x80") == "����");
  CHECK(valid_utf8("é\xe8\xa8") == "é��");
}

TEST_CASE("cutting never splits a character") {
  CHECK(head("aéé", 4) == "aé...");
  CHECK(tail("ééa", 4) == "...éa");
  CHECK(one_line("  a\n\n b\t") == "a b");
  CHECK(one_line("設備設備", 7) == "設備...");
}

TEST_CASE("printable text is what a strict JSON parser accepts in a string") {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = hostile_text(random);
    bytes += static_cast<char>(random());
    bytes += hostile_text(random);
    const std::string text = printable(bytes);
    REQUIRE(printable(text) == text);
    std::string unquoted = one_line(bytes, random() % 40);
    std::erase_if(unquoted, [](char byte) { return byte == '"' || byte == '\\'; });
    REQUIRE(input_error([&] { JsonFile("text", '"' + unquoted + '"'); }) == "no error");
  }
}

TEST_CASE("globs agree with fnmatch") {
  std::mt19937 random(2);
  const auto draw = [&](const std::string& alphabet) {
    std::string text(random() % 7, ' ');
    for (char& letter : text) {
      letter = alphabet[random() % alphabet.size()];
    }
    return text;
  };
  for (int round = 0; round < 20000; ++round) {
    const std::string pattern = draw("ab./**?");
    const std::string text = draw("aab./");
    CAPTURE(pattern, text);
    REQUIRE(glob_matches(pattern, text) == (fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  }
}

TEST_CASE("a shell reads back the words of a command that has been shown") {
  std::mt19937 random(3);
  Words words = {"printf", "%s\\0", ""};
  std::string expected(1, '\0');
  for (int round = 0; round < 60; ++round) {
    words.push_back(hostile_text(random));
    expected += words.back() + '\0';
  }
  const TemporaryFolder folder;
  const std::string output = folder.path() / "output";
  const std::string command = printable(shell_command(words)) + " > " + shell_command({output});
  REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(bugprone-command-processor): the shell is the oracle.
  CHECK(read_input(output) == expected);
  CHECK(shell_command({"x", "--only", "a.b/dtype=int8,dim=-1"}) == "x --only a.b/dtype=int8,dim=-1");
  CHECK(shell_command({"a=b", "c*"}) == "'a=b' 'c*'");
}

TEST_CASE("markup is escaped") {
  CHECK(markup_text("<a>&amp;\"") == "&lt;a&gt;&amp;amp;\"");
  CHECK(markup_attribute("\"'\n\x01") == "&#34;&#39;&#10;");
  CHECK(markdown_text("a|b\n[c](d) <i> _e_") == R"(a\|b \[c\](d) &lt;i&gt; \_e\_)");
  CHECK(markdown_text("1. http://www.x") == R"(1\. http\://www\.x)");
  CHECK(markdown_text("copy.into_view/dim=-1") == "copy.into_view/dim=-1");
  CHECK(markdown_block("a\n````\nb") == "`````text\na\n````\nb\n`````\n");
}

TEST_CASE("suggestions name only words that are near") {
  CHECK(suggestion("nedes", {"uses", "needs"}) == "; did you mean 'needs'?");
  CHECK(suggestion("MUST", {"must", "should"}) == "; did you mean 'must'?");
  CHECK(suggestion("banana", {"uses", "needs"}).empty());
}

TEST_CASE("versions compare as numbers") {
  CHECK(parse_version("2.14.1+cpu") == Version{2, 14, 1});
  CHECK(parse_version("2.15.0a0+git1") == Version{2, 15, 0});
  CHECK(parse_version("2.9") < parse_version("2.10"));
  CHECK_FALSE(parse_version("2"));
}

}  // namespace conform::testing
