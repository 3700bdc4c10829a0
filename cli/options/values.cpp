#include "cli/options/values.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"

namespace conform {
namespace {

template <typename Number>
std::optional<Number> parse_number(const std::string& text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

bool is_identifier(const std::string& word) {
  const auto allowed = [](unsigned char byte) { return std::isalnum(byte) || byte == '_' || byte >= 0x80; };
  return !word.empty() && !std::isdigit(static_cast<unsigned char>(word.front())) &&
         std::ranges::all_of(word, allowed);
}

}  // namespace

bool names_library(const std::string& backend) {
  return backend.find('/') != std::string::npos || backend.ends_with(".so") ||
         backend.find(".so.") != std::string::npos;
}

bool is_python_name(const std::string& text) { return std::ranges::all_of(split(text, '.'), is_identifier); }

size_t parse_choice(const std::string& text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    throw InputError("'" + text + "' is not one of " + join(choices, ", ") + suggestion(text, choices));
  }
  return static_cast<size_t>(found - choices.begin());
}

uint64_t parse_seed(const std::string& text) {
  const auto seed = parse_number<uint64_t>(text);
  if (!seed) {
    throw InputError("'" + text + "' is not a whole number from 0 to 2^64 - 1");
  }
  return *seed;
}

size_t parse_jobs(const std::string& text) {
  const auto jobs = parse_number<size_t>(text);
  if (!jobs || *jobs < 1 || *jobs > kMostJobs) {
    throw InputError("'" + text + "' is not a whole number from 1 to " + std::to_string(kMostJobs));
  }
  return *jobs;
}

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto number = parse_number<uint64_t>(parts.front());
  const auto count = parse_number<uint64_t>(parts.back());
  if (parts.size() != 2 || !number || !count || *number < 1 || *number > *count) {
    throw InputError("'" + text + "' is not K/N with K from 1 to N, as 2/4");
  }
  return {*number, *count};
}

double parse_seconds(const std::string& text) {
  const auto seconds = parse_number<double>(text);
  if (!seconds || !std::isfinite(*seconds) || *seconds <= 0) {
    throw InputError("'" + text + "' is not a positive number of seconds");
  }
  return *seconds;
}

std::vector<int> parse_devices(const std::string& text) {
  std::vector<int> devices;
  for (const std::string& part : split(text, ',')) {
    const auto index = parse_number<int>(part);
    if (!index || *index < 0 || *index > kHighestDevice) {
      throw InputError("'" + part + "' is not a device index from 0 to " + std::to_string(kHighestDevice));
    }
    if (std::ranges::find(devices, *index) != devices.end()) {
      throw InputError("device " + part + " is named twice");
    }
    devices.push_back(*index);
  }
  return devices;
}

std::vector<std::pair<int64_t, int64_t>> parse_steps(const std::string& text) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const std::string& part : split(text, ',')) {
    const size_t dash = part.find('-');
    const std::optional<int64_t> first = parse_number<int64_t>(part.substr(0, dash));
    const std::optional<int64_t> last = dash == std::string::npos ? first
                                        : part.size() == dash + 1
                                            ? INT64_MAX
                                            : parse_number<int64_t>(part.substr(dash + 1));
    if (!first || !last || *first < 1 || *last < *first) {
      throw InputError("expected steps, which count from 1, such as 3 or 1,5-7 or 10-; found " +
                       in_quotes(text));
    }
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

std::set<std::string> parse_opt_ins(const std::string& text) {
  std::set<std::string> kinds;
  for (const std::string& part : split(text, ',')) {
    parse_choice(part, opt_ins());
    kinds.insert(part);
  }
  return kinds;
}

std::string parse_compiler(const std::string& text) {
  if (text.empty() || text != one_line(printable(text)) || text.find(' ') != std::string::npos) {
    throw InputError(in_quotes(text) + " cannot name a compiler; give what torch.compile takes as backend=");
  }
  return text;
}

std::string parse_device_name(const std::string& text) {
  const auto allowed = [](unsigned char character) { return std::isalpha(character) || character == '_'; };
  if (!std::ranges::all_of(text, allowed)) {
    throw InputError("'" + text + "' cannot name a device: PyTorch reads only letters and underscores");
  }
  if (std::set<std::string>{"cpu", "cuda", "hip", "meta", "mps", "mtia", "xpu"}.contains(text)) {
    throw InputError("'" + text + "' is the name of one of PyTorch's own devices");
  }
  return text;
}

std::pair<std::string, std::string> parse_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    throw InputError("'" + text + "' is not of the form KEY=VALUE");
  }
  if (text.starts_with("TORCH_DEVICE_BACKEND_AUTOLOAD=") && text.substr(equals + 1) != "0") {
    throw InputError("workers always start with autoloading off; --backend auto loads the installed backend");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<std::string> split_command(const std::string& text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(character))) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    const bool escapes =
        character == '\\' && index + 1 < text.size() && quote != '\'' &&
        (quote == 0 || std::string_view("\"\\$`").find(text[index + 1]) != std::string::npos);
    if (escapes) {
      words.back() += text[++index];
    } else if (character == quote) {
      quote = 0;
    } else if (quote == 0 && (character == '\'' || character == '"')) {
      quote = character;
    } else {
      words.back() += character;
    }
  }
  if (quote != 0) {
    throw InputError("a quote is not closed in: " + text);
  }
  if (words.empty()) {
    throw InputError("the command is empty");
  }
  return words;
}

}  // namespace conform
