#include "harness/model/names.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "harness/model/comparison.h"
#include "harness/model/run.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

Words spellings(Level) { return {"must", "should"}; }
Words spellings(Profile) { return {"core", "inference", "training", "full"}; }
Words spellings(Depth) { return {"quick", "standard", "deep"}; }
Words spellings(WorkerKind) { return {"shared", "fresh", "uninitialized", "unloaded", "ranks"}; }
Words spellings(Route) { return {"none", "native", "composite", "fallback"}; }
Words spellings(Change) { return {"new_failure", "worse", "fixed", "lost", "fell_back"}; }
Words spellings(Shift) { return {"regression", "fix", "route", "added", "removed", "other", "same"}; }
Words spellings(Gate) { return {"pass", "fail", "incomplete"}; }
Words spellings(Ending) { return {"finished", "load_failed", "interrupted", "harness_error"}; }

Words spellings(Outcome) {
  return {"pass", "fail", "crash", "timeout", "unsupported", "blocked", "skipped", "error", "not_run"};
}

Words spellings(SkipKind) {
  return {"none",     "torch_version", "inconclusive",   "opt_in",     "no_python",
          "supplied", "environment",   "not_applicable", "configured", "unchecked"};
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return out;
}

// Swapping two neighbours counts as one edit.
size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> older(right.size() + 1);
  std::vector<size_t> previous(right.size() + 1);
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= left.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= right.size(); ++j) {
      const size_t replaced = previous[j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

template <typename Enum>
const Words& names() {
  static const Words all = spellings(Enum{});
  return all;
}

template const Words& names<Level>();
template const Words& names<Profile>();
template const Words& names<Depth>();
template const Words& names<WorkerKind>();
template const Words& names<Outcome>();
template const Words& names<SkipKind>();
template const Words& names<Route>();
template const Words& names<Change>();
template const Words& names<Shift>();
template const Words& names<Gate>();
template const Words& names<Ending>();

const Words& areas() {
  static const Words all = {"registration", "device",  "tensor",   "copy",          "view",    "storage",
                            "memory",       "streams", "rng",      "serialization", "dlpack",  "fallback",
                            "autograd",     "amp",     "compile",  "opaque",        "process", "profiler",
                            "distributed",  "ops",     "workload", "environment"};
  return all;
}

bool area_before(std::string_view left, std::string_view right) {
  const auto place = [](std::string_view area) {
    return std::pair(std::find(areas().begin(), areas().end(), area), area);
  };
  return left != right && place(left) < place(right);
}

const Words& opt_ins() {
  static const Words all = {"large", "oom", "multiprocess"};
  return all;
}

const Words& dtypes() {
  static const Words all = {"bool",           "uint8",
                            "uint16",         "uint32",
                            "uint64",         "int8",
                            "int16",          "int32",
                            "int64",          "float16",
                            "bfloat16",       "float32",
                            "float64",        "complex32",
                            "complex64",      "complex128",
                            "float8_e4m3fn",  "float8_e4m3fnuz",
                            "float8_e5m2",    "float8_e5m2fnuz",
                            "float8_e8m0fnu", "float4_e2m1fn_x2",
                            "qint8",          "quint8",
                            "qint32"};
  return all;
}

std::optional<std::string> normal_dtype(std::string_view spelling) {
  static const std::map<std::string, std::string> aliases = {
      {"float", "float32"},      {"fp32", "float32"},
      {"f32", "float32"},        {"double", "float64"},
      {"fp64", "float64"},       {"f64", "float64"},
      {"half", "float16"},       {"fp16", "float16"},
      {"f16", "float16"},        {"bf16", "bfloat16"},
      {"long", "int64"},         {"i64", "int64"},
      {"int", "int32"},          {"i32", "int32"},
      {"short", "int16"},        {"i16", "int16"},
      {"char", "int8"},          {"i8", "int8"},
      {"byte", "uint8"},         {"u8", "uint8"},
      {"chalf", "complex32"},    {"complexhalf", "complex32"},
      {"cfloat", "complex64"},   {"complexfloat", "complex64"},
      {"cdouble", "complex128"}, {"complexdouble", "complex128"}};
  constexpr std::string_view prefix = "torch.";
  std::string name = lower_case(spelling);
  if (name.starts_with(prefix)) {
    name.erase(0, prefix.size());
  }
  if (std::find(dtypes().begin(), dtypes().end(), name) != dtypes().end()) {
    return name;
  }
  const auto alias = aliases.find(name);
  return alias == aliases.end() ? std::nullopt : std::optional(alias->second);
}

std::string suggestion(std::string_view word, const Words& valid) {
  const std::string given = lower_case(word);
  const std::string* nearest = nullptr;
  size_t least = std::max<size_t>(1, (word.size() + 1) / 3) + 1;
  for (const std::string& candidate : valid) {
    if (std::max(candidate.size(), word.size()) - std::min(candidate.size(), word.size()) >= least) {
      continue;
    }
    const size_t distance = edit_distance(given, lower_case(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : "; did you mean '" + *nearest + "'?";
}

}  // namespace conform
