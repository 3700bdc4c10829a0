#include "harness/device/refusals.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <algorithm>
#include <array>

#include "harness/base/text.h"
#include "harness/device/operator_watch.h"
#include "harness/results/error_words.h"

namespace conform {
namespace {

constexpr size_t kLongestMessage = 4000;
constexpr int kFewestLetters = 5;

Refusals* active = nullptr;
bool was_used = false;

bool is_in_word(char letter) { return is_alphanumeric(letter) || letter == '_'; }

/// In lower case, with a space for each other character and at both ends.
std::string words_of(std::string_view message) {
  std::string text = lower_case(message.substr(0, kLongestMessage));
  std::ranges::replace_if(text, std::not_fn(is_in_word), ' ');
  return " " + text + " ";
}

bool has_word(std::string_view message, std::initializer_list<std::string_view> wanted) {
  const std::string text = words_of(message);
  return std::ranges::any_of(split(text, ' '), [&](std::string_view word) {
    word.remove_prefix(word.starts_with("dt_") ? 3 : 0);
    return std::ranges::find(wanted, word) != wanted.end();
  });
}

/// Any but float32, which every device has.
bool names_rare_dtype(std::string_view line) {
  std::string text = words_of(line);
  for (const std::string_view idiom : {" double check", " double backward", " double free", " half of "}) {
    for (size_t start = text.find(idiom); start != std::string::npos; start = text.find(idiom)) {
      text.replace(start, idiom.size(), " ");
    }
  }
  return has_word(text, {"half",    "halftensor", "float16",    "fp16",         "bfloat16",
                         "bf16",    "double",     "float64",    "fp64",         "int64",
                         "int32",   "int16",      "int8",       "uint8",        "bool",
                         "complex", "complex64",  "complex128", "complexfloat", "complexdouble"}) ||
         line.find("Long") != std::string::npos;
}

/// One line must say both, since hints and tracebacks name dtypes too. So does Dynamo, when it lists the
/// fake tensors of a call, and no kernel should have seen those.
bool says_dtype_is_refused(const std::string& message) {
  return message.find("FakeTensor(") == std::string::npos &&
         std::ranges::any_of(split(message, '\n'), [](std::string_view line) {
           return sounds_like_refusal(line) && names_rare_dtype(line);
         });
}

at::Tensor unchanged(const at::Tensor& self) { return self.clone(); }

/// Each takes one tensor. No backend can have a kernel for the first.
std::array<const char*, 4> rare_operators() {
  [[maybe_unused]] static const torch::Library* const library = [] {
    auto* made = new torch::Library(torch::Library::DEF, "conform_unknown", std::nullopt, __FILE__, __LINE__);
    made->def("never_written(Tensor self) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, unchanged));
    return made;
  }();
  return {"conform_unknown::never_written", "aten::special_airy_ai", "aten::special_spherical_bessel_j0",
          "aten::special_scaled_modified_bessel_k1"};
}

/// The first line, with stars for the operator's name, its schema and any number.
std::string glob_for(const std::string& message, const std::string& name) {
  std::string glob = one_line(message.substr(0, message.find('\n')), kLongestMessage);
  const auto is_in_name = [](char letter) { return is_in_word(letter) || letter == ':' || letter == '.'; };
  for (size_t start = glob.find(name); start != std::string::npos; start = glob.find(name)) {
    size_t end = start + name.size();
    for (; start > 0 && is_in_name(glob[start - 1]); --start) {
    }
    for (; end < glob.size() && is_in_name(glob[end]); ++end) {
    }
    glob.replace(start, end < glob.size() && glob[end] == '(' ? glob.size() : end - start, "*");
  }
  std::ranges::replace_if(glob, is_digit, '*');
  return glob + "*";
}

}  // namespace

Refusals::Refusals(const Backend& backend, std::vector<std::string> wordings)
    : backend_(backend), globs_(std::move(wordings)) {
  for (std::string& words : globs_) {
    words.insert(0, "*").append("*");
  }
  active = this;
}

Refusals::~Refusals() { active = nullptr; }

bool Refusals::include(const Raised& raised) {
  if (active == nullptr || !active->backend_.is_initialized()) {
    return false;
  }
  bool is_refusal = active->matches(raised.message);
  if (!is_refusal && !sounds_like_driver_error(raised)) {
    if (!active->has_learnt_) {
      OperatorWatch::without_noting([] { active->learn(); });
    }
    is_refusal = active->matches(raised.message) || says_dtype_is_refused(raised.message);
  }
  is_refusal = is_refusal && active->backend_.is_healthy();
  was_used = was_used || is_refusal;
  return is_refusal;
}

void Refusals::note_use() { was_used = true; }

bool Refusals::take_use() { return std::exchange(was_used, false); }

bool Refusals::matches(const std::string& message) const {
  return matches_any(globs_, one_line(message, kLongestMessage));
}

void Refusals::learn() {
  // A device that has stopped says the same of every call.
  if (!backend_.is_healthy()) {
    return;
  }
  has_learnt_ = true;
  const at::RecordFunctionGuard listening;
  for (const char* name : rare_operators()) {
    const std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findSchema({name, ""});
    const std::optional<Raised> raised = backend_.runtime().attempt([&] {
      torch::jit::Stack stack{at::empty({4}, backend_.first_device()).copy_(at::empty({4}).fill_(1))};
      op.value().callBoxed(stack);
    });
    const std::string own = std::string(name).substr(std::string_view(name).rfind(':') + 1);
    const std::vector<std::string> unwound = OperatorWatch::unwound_operators();
    // What comes from further in, such as from a copy, is a fallback that breaks.
    if (!raised || raised->type == "NotImplementedError" || sounds_like_driver_error(*raised) ||
        unwound.empty() || unwound.front().find(own) == std::string::npos) {
      continue;
    }
    const std::string glob = glob_for(raised->message, own);
    if (std::ranges::count_if(glob, is_letter) >= kFewestLetters &&
        (raised->message.find(own) != std::string::npos || sounds_like_refusal(raised->message))) {
      globs_.push_back(glob);
    }
  }
}

bool sounds_like_driver_error(const Raised& raised) {
  return raised.type == "OutOfMemoryError" || raised.type == "MemoryError" ||
         raised.type == "AcceleratorError" ||
         has_word(raised.message, {"launch", "illegal", "fault", "timeout", "timed", "memory", "assert",
                                   "ecc", "abort", "aborted", "hang", "hung", "lost", "reset", "driver",
                                   "segmentation", "misaligned", "corrupted", "watchdog"});
}

}  // namespace conform
