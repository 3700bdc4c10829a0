#include "harness/results/causes.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "harness/base/text.h"
#include "harness/catalog/operators/entry.h"
#include "harness/results/advice.h"
#include "harness/results/error_words.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

using Kind = CauseFinder::Kind;
using Key = CauseFinder::Key;

constexpr const char* kAdviceOnRefusals =
    "Refuse with TORCH_CHECK_NOT_IMPLEMENTED, which counts as unsupported, or list the wording under "
    "'refusals' in "
    "the config.";

/// Whether a contract case's failure can be that of any kernel that it called.
bool rests_on_kernels(const Result& failure) {
  constexpr std::array kAreas{"fallback", "autograd", "amp",    "compile", "opaque", "precision",
                              "view",     "programs", "graphs", "sparse",  "nested", "frameworks"};
  // Those cases also check dtypes, devices and flags, which no kernel's values decide.
  return std::ranges::count(kAreas, failure.area) > 0 &&
         (has_raised(failure) || !failure.evidence.first.empty());
}

/// As "storage.is_set_to" and "view.aliases/view=unfold" do.
bool names_operator(std::string id, const std::string& family) {
  std::ranges::replace_if(
      id, [](char letter) { return letter == '/' || letter == '=' || letter == ','; }, '.');
  return (id + ".").find("." + family.substr(family.rfind(':') + 1) + ".") != std::string::npos;
}

bool is_wrong_copy(const Result& failure) {
  return failure.area == "copy" && !failure.copies.empty() && failure.outcome == Outcome::fail;
}

/// Whether random programs are made of the steps that it checks one at a time.
bool is_step_of_programs(const Result& failure) {
  constexpr std::array kAreas{"device", "tensor", "copy", "view", "storage", "memory", "streams"};
  return std::ranges::count(kAreas, failure.area) > 0;
}

/// "strided" of "strided download".
std::string trait_of(const std::string& copy) { return copy.substr(0, copy.find(' ')); }

/// The most exact first.
std::vector<Key> error_keys(const Result& failure) {
  if (has_raised(failure)) {
    std::vector<Key> keys{{Kind::error, general_error(failure)}};
    for (std::string& pattern : with_each_word_left_out(keys.front().name)) {
      keys.push_back({Kind::error, std::move(pattern)});
    }
    if (is_plain_refusal(failure)) {
      keys.push_back({Kind::refusal});
    }
    return keys;
  }
  if (has_corrupt_heap(failure)) {
    return {{Kind::crash, "a corrupted heap"}};
  }
  const std::string function = failure.outcome == Outcome::crash ? crashed_function(failure) : "";
  const std::string death =
      failure.message.find(kInRecursion) != std::string::npos ? "endless recursion" : failure.evidence.signal;
  return function.empty() ? std::vector<Key>() : std::vector{Key{Kind::crash, death + " in " + function}};
}

std::set<std::string> families_called(const Result& failure) {
  std::set<std::string> families{family_of(failure.op.name)};
  std::ranges::transform(failure.op.through, std::inserter(families, families.end()), family_of);
  families.erase("");
  return families;
}

Key group_key(const Result& failure) {
  return {is_operator_name(failure.op.group) ? Kind::kernel : Kind::operators, failure.op.group};
}

bool is_silent_or_fatal(const Result& failure) {
  return !has_raised(failure) && !has_invalid_inputs(failure.id) && !missing_kernel_in(failure);
}

/// The less, the more directly it shows the cause.
auto distance_from(const Key& key, const Result& failure) {
  const bool is_of_operators = key.kind == Kind::operators || has_corrupt_heap(failure);
  const bool is_own = key.kind == Kind::kernel           ? family_of(failure.op.name) == key.name
                      : key.kind == Kind::copy           ? failure.area == "copy" && !failure.copies.empty()
                      : key.kind == Kind::missing_kernel ? missing_kernel_in(failure).has_value()
                      : key.kind == Kind::requirement    ? failure.requirement == key.name
                                                         : !is_of_operators || !failure.op.name.empty();
  return std::tuple(failure.expected, !is_own, failure.flaky, !failure.op.workload.empty(),
                    (key.kind == Kind::kernel || is_of_operators) && failure.op.script.empty(),
                    failure.op.through.size());
}

/// The first broken requirement that explains this one, or else the key itself.
Key explaining(const Key& key, const std::set<Key>& found, const Run& run) {
  const auto requirement = run.requirements.find(key.name);
  if (key.kind == Kind::requirement && requirement != run.requirements.end()) {
    for (const std::string& slug : requirement->second.explained_by) {
      if (found.contains({Kind::requirement, slug})) {
        return {Kind::requirement, slug};
      }
    }
  }
  return key;
}

std::string verb_for(const Result& failure) {
  return failure.outcome == Outcome::crash     ? " crashes"
         : failure.outcome == Outcome::timeout ? " hangs"
         : has_raised(failure)                 ? " raises"
                                               : " is wrong";
}

std::string copies_in_words(const Key& key, std::vector<std::string> kinds) {
  if (kinds.size() > 3) {
    return key.name.empty() ? "most copies that are more than a run of bytes"
                            : "many " + key.name + " copies";
  }
  for (std::string& kind : kinds) {
    kind.insert(0, kind.starts_with('o') ? "an " : "a ");
  }
  return join(kinds, " and ");
}

/// "native operators, when out= is empty" gets a verb in place of its comma.
std::string title_of_group(std::string group) {
  constexpr std::string_view subject = "operators";
  const size_t comma = group.find("operators, ");
  if (comma != std::string::npos) {
    return group.replace(comma + subject.size(), 1, " fail");
  }
  return group.ends_with(subject) ? group + " are wrong" : group;
}

std::string title_of(const Key& key, const Result& example, const CauseFinder& finder) {
  switch (key.kind) {
    case Kind::allocator:
      return "the device has no allocator";
    case Kind::missing_kernel:
      return key.name + " has no kernel";
    case Kind::copy:
      return "aten::_copy_from" + verb_for(example) + " for " + copies_in_words(key, finder.copies_of(key));
    case Kind::error:
      return "many calls raise " + one_line(key.name, 160);
    case Kind::refusal:
      return "many calls are refused with another error than NotImplementedError";
    case Kind::crash:
      return "many calls die of " + one_line(key.name, 160);
    case Kind::kernel:
      return key.name + verb_for(example) +
             (example.op.variant.empty() ? "" : " when " + one_line(example.op.variant, 120));
    case Kind::operators:
      return title_of_group(key.name);
    default:
      return key.name + " is not met";
  }
}

}  // namespace

void CauseFinder::note(const Result& failure) {
  if (is_about_pytorch(failure)) {
    return;
  }
  if (const std::optional<std::string> kernel = missing_kernel_in(failure)) {
    missing_.insert(*kernel);
    return;
  }
  // A case with several kinds of copy does not say which is wrong, once one of them is known to be.
  if (is_wrong_copy(failure) && std::ranges::none_of(failure.copies, [&](const std::string& copy) {
        return wrong_copies_.contains(copy);
      })) {
    const auto strided = std::ranges::count(failure.copies, "strided", trait_of);
    for (const std::string& copy : failure.copies) {
      if (strided == 0 || trait_of(copy) != "offset") {
        wrong_copies_[copy].insert(sort_of_failure(failure));
      }
    }
  }
  if (is_step_of_programs(failure) &&
      (has_raised(failure) || failure.outcome != Outcome::fail || !failure.evidence.first.empty())) {
    wrong_steps_.try_emplace({sort_of_failure(failure), failure.expected}, failure);
  }
  if (has_raised(failure) && is_about_empty_out(failure.op.group)) {
    empty_out_errors_.try_emplace(sort_of_failure(failure), group_key(failure));
  }
  for (const Key& key : error_keys(failure)) {
    Sharers& sharers = sharers_[key];
    ++sharers.failures;
    sharers.needs_no_copy |= !failure.op.name.empty() && failure.copies.empty();
    sharers.names.insert(failure.op.name.empty()              ? failure.requirement
                         : is_operator_name(failure.op.group) ? failure.op.group
                                                              : family_of(failure.op.name));
    if (std::set<std::string> called = families_called(failure); !called.empty()) {
      std::erase_if(called, [&](const std::string& family) {
        return sharers.called && !sharers.called->contains(family);
      });
      sharers.called = std::move(called);
    }
  }
  if (!failure.op.name.empty() && !has_invalid_inputs(failure.id)) {
    wrong_kernels_[family_of(failure.op.name)].try_emplace(sort_of_failure(failure), group_key(failure));
  }
}

std::vector<std::string> CauseFinder::copies_of(const Key& key) const {
  std::vector<std::string> kinds;
  for (const auto& [kind, sorts] : wrong_copies_) {
    if (key.name.empty() || trait_of(kind) == key.name) {
      kinds.push_back(kind);
    }
  }
  return kinds;
}

std::optional<Key> CauseFinder::copy_key(const Result& failure) const {
  const auto gives_wrong_data = [&](const char* trait) {
    return std::ranges::any_of(wrong_copies_, [&](const auto& copy) {
      return trait_of(copy.first) == trait && copy.second.contains(name_of(Outcome::fail));
    });
  };
  // Such a copy only moves bytes, and so has every other fault of a copy too.
  const bool is_wholly_wrong =
      wrong_copies_.size() > 4 && gives_wrong_data("strided") && gives_wrong_data("casting");
  const auto copy = std::ranges::find_if(failure.copies, [&](const std::string& kind) {
    const auto wrong = wrong_copies_.find(kind);
    return wrong != wrong_copies_.end() &&
           (failure.area == "copy" || wrong->second.contains(sort_of_failure(failure)));
  });
  const bool may_rest_on_any = failure.area == "copy" || (!failure.copies.empty() && !has_raised(failure));
  if (copy == failure.copies.end() && !(is_wholly_wrong && may_rest_on_any)) {
    return std::nullopt;
  }
  return Key{Kind::copy, is_wholly_wrong ? "" : trait_of(*copy)};
}

std::optional<Key> CauseFinder::kernel_key(const Result& failure) const {
  if (!failure.op.name.empty()) {
    return group_key(failure);
  }
  std::optional<Key> key;
  for (const std::string& name : failure.op.through) {
    const auto wrong = wrong_kernels_.find(family_of(name));
    if (wrong == wrong_kernels_.end()) {
      continue;
    }
    const auto alike = wrong->second.find(sort_of_failure(failure));
    if (alike != wrong->second.end() && names_operator(failure.id, wrong->first)) {
      return alike->second;
    }
    if (alike != wrong->second.end() && !key && rests_on_kernels(failure)) {
      key = alike->second;
    }
  }
  return key;
}

std::optional<Key> CauseFinder::shared_error_key(const Result& failure) const {
  std::optional<Key> shared;
  size_t most = 0;
  for (const Key& key : error_keys(failure)) {
    const auto sharers = sharers_.find(key);
    if (sharers != sharers_.end() && sharers->second.names.size() > 1 && sharers->second.failures > most) {
      shared = key;
      most = sharers->second.failures;
    }
  }
  return shared;
}

Key CauseFinder::key_of(const Result& failure) const {
  if (is_about_pytorch(failure)) {
    return {Kind::requirement, failure.requirement};
  }
  if (lacks_allocator(failure)) {
    return {Kind::allocator};
  }
  if (const std::optional<std::string> kernel = missing_kernel_in(failure)) {
    return {Kind::missing_kernel, *kernel};
  }
  // The fallback that stands in for it copies, where it should have made a view. Nearly all cases have views.
  if (missing_.contains("aten::as_strided")) {
    return {Kind::missing_kernel, "aten::as_strided"};
  }
  const std::optional<Key> error = shared_error_key(failure);
  // An error that is also raised with no such copy is not the copy's own.
  if (const std::optional<Key> key = copy_key(failure);
      key && !(error && error->kind == Kind::error && sharers_.at(*error).needs_no_copy)) {
    return *key;
  }
  if (const auto group = empty_out_errors_.find(sort_of_failure(failure)); group != empty_out_errors_.end()) {
    return is_about_empty_out(failure.op.group) ? group_key(failure) : group->second;
  }
  if (!failure.op.name.empty() && has_invalid_inputs(failure.id) && failure.outcome == Outcome::fail) {
    return {Kind::operators, failure.op.group};
  }
  const std::optional<Key> kernel = kernel_key(failure);
  if (const auto step = wrong_steps_.find({sort_of_failure(failure), failure.expected});
      failure.area == "programs" && !kernel && step != wrong_steps_.end()) {
    return key_of(step->second);
  }
  // The cases that call one kernel all meet its error.
  const bool is_one_kernels =
      error && kernel &&
      sharers_.at(*error).called.value_or(std::set<std::string>()).contains(kernel->name) &&
      std::ranges::count_if(sharers_.at(*error).names,
                            [](const std::string& name) { return is_operator_name(name); }) == 1;
  return error && !is_one_kernels ? *error : kernel.value_or(Key{Kind::requirement, failure.requirement});
}

std::vector<Cause> find_causes(const Run& run) {
  CauseFinder finder;
  std::vector<const Result*> failures;
  for (const Result& result : run.results) {
    if (is_fault(result.outcome)) {
      failures.push_back(&result);
    }
  }
  // Those with the fewest kinds of copy say most clearly which is wrong.
  std::vector<const Result*> plainest_first = failures;
  std::ranges::stable_sort(plainest_first, {}, [](const Result* result) { return result->copies.size(); });
  std::ranges::for_each(plainest_first, [&](const Result* result) { finder.note(*result); });

  std::vector<Key> keys;
  std::ranges::transform(failures, std::back_inserter(keys),
                         [&](const Result* failure) { return finder.key_of(*failure); });
  const std::set<Key> all_keys(keys.begin(), keys.end());

  std::vector<std::pair<Key, Cause>> found;
  std::map<Key, size_t> by_key;
  std::unordered_map<std::string_view, size_t> by_case;
  for (size_t index = 0; index < failures.size(); ++index) {
    const Result* const failure = failures[index];
    const Key key = explaining(keys[index], all_keys, run);
    const auto [place, is_new] = by_key.try_emplace(key, found.size());
    Cause& cause =
        (is_new ? found.emplace_back(key, Cause{.example = failure}) : found[place->second]).second;
    cause.example =
        distance_from(key, *failure) < distance_from(key, *cause.example) ? failure : cause.example;
    cause.cases.push_back(failure);
    ++cause.failed;
    by_case.emplace(failure->id, place->second);
  }
  for (const Result& result : run.results) {
    if (const auto place = by_case.find(result.cause);
        place != by_case.end() && result.outcome == Outcome::blocked) {
      found[place->second].second.cases.push_back(&result);
    }
  }

  std::vector<Cause> causes;
  for (auto& [key, cause] : found) {
    const Result& example = *cause.example;
    cause.title = title_of(key, example, finder);
    cause.symbol = key.kind == Kind::copy     ? "aten::_copy_from"
                   : key.kind == Kind::kernel ? key.name
                                              : symbol_for(run, example);
    cause.advice = key.kind == Kind::refusal ? kAdviceOnRefusals : advice_for(run, example);
    cause.is_known = example.expected;
    causes.push_back(std::move(cause));
  }
  const auto rank = [&](const Cause& cause) {
    const bool is_must = std::ranges::any_of(cause.cases, [&](const Result* result) {
      return run.level_of(*result) == Level::must && !is_about_pytorch(*result);
    });
    // What breaks all that comes after it is as grave as it gets.
    const bool is_grave = is_silent_or_fatal(*cause.example) || cause.example->area == "registration";
    return std::tuple(!cause.is_known, !is_about_pytorch(*cause.example), is_must, is_grave,
                      cause.cases.size());
  };
  if (!run.shadow) {
    std::vector<std::pair<decltype(rank(Cause())), Cause>> ranked;
    for (Cause& cause : causes) {
      ranked.emplace_back(rank(cause), Cause()).second = std::move(cause);
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
    std::ranges::transform(ranked, causes.begin(), [](auto& entry) { return std::move(entry.second); });
  }
  return causes;
}

}  // namespace conform
