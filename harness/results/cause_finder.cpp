#include "harness/results/cause_finder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "harness/catalog/operators/entry.h"
#include "harness/results/error_words.h"
#include "harness/results/failure_groups.h"
#include "harness/results/run.h"

namespace conform {
namespace {

using Kind = CauseFinder::Kind;
using Key = CauseFinder::Key;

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

bool uses_second_device(const Result& failure) {
  return failure.op.name.empty() &&
         std::ranges::any_of(std::array{"on=second", "current=second"},
                             [&](const char* level) { return failure.id.find(level) != std::string::npos; });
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
  (uses_second_device(failure) ? failed_with_second_device_ : failed_otherwise_).insert(failure.requirement);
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

bool CauseFinder::is_about_second_device(const Result& failure) const {
  const auto needs_it = [&](const std::string& slug) { return !failed_otherwise_.contains(slug); };
  return uses_second_device(failure) && needs_it(failure.requirement) &&
         std::cmp_greater_equal(std::ranges::count_if(failed_with_second_device_, needs_it),
                                FailureGroups::kMany);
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
  if (is_about_second_device(failure)) {
    return {Kind::second_device};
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

}  // namespace conform
