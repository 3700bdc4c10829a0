#include "harness/results/error_words.h"

#include <algorithm>
#include <array>

#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"
#include "harness/catalog/operators/entry.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

bool is_name_letter(char letter) {
  return is_alphanumeric(letter) || letter == '_' || letter == ':' || letter == '.';
}

bool mentions(const std::string& text, std::string_view words) {
  return text.find(words) != std::string::npos;
}

bool mentions_any(const std::string& text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view words) { return mentions(text, words); });
}

bool varies_by_call(std::string word, const Result& failure) {
  word.erase(word.find_last_not_of(":.") + 1);
  // Operators have these names too, but an error means the plain word.
  constexpr std::array kPlainWords{"to",  "contiguous", "empty", "size", "index",
                                   "all", "any",        "where", "view", "set"};
  if (std::ranges::count(kPlainWords, word) > 0) {
    return false;
  }
  const auto is_named = [&](const std::string& name) {
    const std::string own = family_of(name).substr(name.rfind(':') + 1);
    return !own.empty() && (family_of(word) == own || word.starts_with(own + "_"));
  };
  return mentions(word, "::") || word.find_first_of("0123456789") != std::string::npos ||
         is_named(failure.op.name) || std::ranges::any_of(failure.op.through, is_named) ||
         normal_dtype(lower_case(word)).has_value();
}

std::optional<std::string> operator_after(const std::string& text, std::string_view opening) {
  const size_t start = text.find(opening);
  if (start == std::string::npos) {
    return std::nullopt;
  }
  const auto first = text.begin() + static_cast<std::ptrdiff_t>(start + opening.size());
  std::string name(first, std::find_if_not(first, text.end(), is_name_letter));
  return is_operator_name(name) ? std::optional(name) : std::nullopt;
}

}  // namespace

bool has_raised(const Result& failure) {
  return failure.outcome == Outcome::fail && failure.evidence.expected == "no exception";
}

std::string general_error(const Result& failure) {
  const std::string line = one_line(failure.evidence.found.substr(0, failure.evidence.found.find('\n')), 400);
  std::string general;
  for (auto next = line.begin(); next != line.end();) {
    // Brackets hold sizes.
    const auto closing = std::find(next, line.end(), *next == '[' ? ']' : ')');
    const bool is_list =
        closing != line.end() &&
        (*next == '[' ||
         (*next == '(' && closing - next > 1 &&
          std::none_of(next, closing, [](unsigned char letter) { return std::isalpha(letter) != 0; })));
    const auto end = is_list                 ? closing + 1
                     : is_name_letter(*next) ? std::find_if_not(next, line.end(), is_name_letter)
                                             : next + 1;
    const std::string word(next, end);
    general += is_list || (is_name_letter(*next) && varies_by_call(word, failure)) ? "*" : word;
    next = end;
  }
  // A compiler's flags and a path vary too, and so does how many such words there are.
  std::vector<std::string> words = split(general, ' ');
  std::ranges::replace_if(
      words,
      [](const std::string& word) {
        return (word.size() > 1 && word.front() == '-') || std::ranges::count(word, '/') > 1;
      },
      "*");
  const auto are_stars = [](const std::string& left, const std::string& right) {
    return left == "*" && right == "*";
  };
  words.erase(std::ranges::unique(words, are_stars).begin(), words.end());
  return join(words, " ");
}

std::vector<std::string> with_each_word_left_out(const std::string& error) {
  constexpr size_t least_words = 8;
  const std::vector<std::string> words = split(error, ' ');
  std::vector<std::string> patterns;
  for (size_t index = 1; words.size() >= least_words && index < words.size(); ++index) {
    std::vector<std::string> pattern = words;
    pattern[index] = "*";
    patterns.push_back(join(pattern, " "));
  }
  return patterns;
}

std::string sort_of_failure(const Result& failure) {
  return has_raised(failure) ? general_error(failure) : name_of(failure.outcome);
}

std::optional<std::string> missing_kernel_in(const Result& result) {
  constexpr std::string_view registration = "registration.minimal_kernel/operator=";
  if (result.id.starts_with(registration) && result.outcome == Outcome::fail) {
    return "aten::" + result.id.substr(registration.size());
  }
  if (result.outcome == Outcome::unsupported) {
    return operator_after(result.message, "does not implement ");
  }
  return has_raised(result) ? operator_after(result.evidence.found, "Could not run '") : std::nullopt;
}

bool lacks_allocator(const Result& failure) {
  const std::string function =
      failure.evidence.signal == "SIGSEGV" && !has_corrupt_heap(failure) ? crashed_function(failure) : "";
  return mentions(function, "empty_generic") || mentions(function, "empty_strided_generic") ||
         mentions(failure.evidence.found, "allocator must be provided") ||
         (mentions(failure.evidence.found, "Allocator for ") &&
          mentions(failure.evidence.found, " is not set"));
}

bool has_corrupt_heap(const Result& failure) {
  // A stack overflow can end anywhere.
  if (failure.outcome != Outcome::crash || mentions(failure.message, kInRecursion)) {
    return false;
  }
  for (const std::string& frame : split(failure.evidence.stack, '\n')) {
    if (!mentions(frame, "libc.so")) {
      break;
    }
    if (mentions_any(frame, {"alloc", "free", "memalign"})) {
      return true;
    }
  }
  return failure.evidence.signal == "SIGABRT" &&
         mentions_any(failure.evidence.output,
                      {"malloc(): ", "realloc(): ", "free(): ", "malloc_consolidate(): ", "munmap_chunk(): ",
                       "malloc assertion failure", "double free or corruption",
                       "corrupted size vs. prev_size", "corrupted double-linked list"});
}

bool sounds_like_refusal(std::string_view message) {
  return mentions_any(lower_case(message), {"support", "implemented", "no kernel", "unable to find",
                                            "not available", "unavailable"});
}

bool is_plain_refusal(const Result& failure) {
  const std::string line = failure.evidence.found.substr(0, failure.evidence.found.find('\n'));
  return has_raised(failure) && !line.starts_with("NotImplementedError") && sounds_like_refusal(line);
}

std::string crashed_function(const Result& failure) {
  for (const std::string& line : split(failure.evidence.stack, '\n')) {
    if (mentions(line, "::") && !mentions(line, "libc.so") && !mentions(line, "libstdc++")) {
      // Without its number, its arguments and its place.
      const size_t colons = line.find("::");
      const size_t start = line.rfind(' ', colons) + 1;
      return line.substr(start, line.find_first_of("(< ", colons) - start);
    }
  }
  return "";
}

}  // namespace conform
