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

/// Fewer may say the same by chance.
constexpr size_t kLeastSharers = 3;

/// Their cases are about what kernels compute.
bool rests_on_kernels(const Result& result) {
  return std::ranges::count(
             std::array{"fallback", "autograd", "amp", "compile", "opaque", "precision", "view"},
             result.area) > 0;
}

bool is_wrong_copy(const Result& failure) {
  return failure.area == "copy" && !failure.copies.empty() && failure.outcome == Outcome::fail;
}

/// "strided" of "strided download".
std::string trait_of(const std::string& copy) { return copy.substr(0, copy.find(' ')); }

std::optional<Key> error_key(const Result& failure) {
  if (has_raised(failure)) {
    return Key{Kind::error, general_error(failure)};
  }
  const std::string function = failure.outcome == Outcome::crash ? crashed_function(failure) : "";
  return function.empty() ? std::nullopt
                          : std::optional(Key{Kind::crash, failure.evidence.signal + " in " + function});
}

Key group_key(const Result& failure) {
  return {is_operator_name(failure.op.group) ? Kind::kernel : Kind::operators, failure.op.group};
}

bool is_silent_or_fatal(const Result& failure) {
  return !has_raised(failure) && !has_invalid_inputs(failure.id) && !missing_kernel_in(failure);
}

/// The less, the more directly it shows the cause.
auto distance_from(const Key& key, const Result& failure) {
  const bool is_own = key.kind == Kind::kernel           ? family_of(failure.op.name) == key.name
                      : key.kind == Kind::copy           ? failure.area == "copy"
                      : key.kind == Kind::missing_kernel ? missing_kernel_in(failure).has_value()
                      : key.kind == Kind::requirement    ? failure.requirement == key.name
                                                         : true;
  return std::tuple(failure.expected, !is_own, failure.flaky, !failure.op.workload.empty(),
                    key.kind == Kind::kernel && failure.op.script.empty(), failure.op.through.size());
}

std::string title_of(const Key& key, const Result& example, const CauseFinder& finder) {
  switch (key.kind) {
    case Kind::allocator:
      return "the device has no allocator";
    case Kind::missing_kernel:
      return key.name + " has no kernel";
    case Kind::copy: {
      std::vector<std::string> kinds;
      std::ranges::copy_if(finder.wrong_copies(), std::back_inserter(kinds), [&](const std::string& copy) {
        return key.name.empty() || trait_of(copy) == key.name;
      });
      return "aten::_copy_from is wrong for " + (kinds.size() > 3
                                                     ? "most copies that are more than a run of bytes"
                                                     : "a " + join(kinds, " and a "));
    }
    case Kind::error:
      return "many calls raise " + one_line(key.name, 160);
    case Kind::crash:
      return "many calls die of " + one_line(key.name, 160);
    case Kind::kernel:
      return key.name +
             (example.outcome == Outcome::crash     ? " crashes"
              : example.outcome == Outcome::timeout ? " hangs"
              : has_raised(example)                 ? " raises"
                                                    : " is wrong") +
             (example.op.variant.empty() ? "" : " when " + one_line(example.op.variant, 120));
    case Kind::operators:
      return key.name;
    default:
      return key.name + " does not hold";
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
    std::ranges::copy_if(failure.copies, std::inserter(wrong_copies_, wrong_copies_.end()),
                         [&](const std::string& copy) { return strided == 0 || trait_of(copy) != "offset"; });
  }
  if (const std::optional<Key> key = error_key(failure)) {
    const bool is_kernel = is_operator_name(failure.op.group);
    sharers_[*key].insert(failure.op.name.empty() ? failure.requirement
                          : is_kernel             ? failure.op.group
                                                  : family_of(failure.op.name));
  }
  if (!failure.op.name.empty() && !has_invalid_inputs(failure.id)) {
    wrong_kernels_.try_emplace(family_of(failure.op.name), group_key(failure));
  }
}

std::optional<Key> CauseFinder::copy_key(const Result& failure) const {
  std::set<std::string> traits;
  std::ranges::transform(wrong_copies_, std::inserter(traits, traits.end()), trait_of);
  // Such a copy only moves bytes, and so has every other fault of a copy too.
  const bool is_wholly_wrong =
      traits.contains("strided") && traits.contains("casting") && wrong_copies_.size() > 4;
  const auto copy = std::ranges::find_if(
      failure.copies, [&](const std::string& kind) { return wrong_copies_.contains(kind); });
  if (copy == failure.copies.end() && !(is_wholly_wrong && failure.area == "copy")) {
    return std::nullopt;
  }
  return Key{Kind::copy, is_wholly_wrong ? "" : trait_of(*copy)};
}

std::optional<Key> CauseFinder::shared_error_key(const Result& failure) const {
  std::optional<Key> key = error_key(failure);
  const auto sharers = key ? sharers_.find(*key) : sharers_.end();
  return sharers != sharers_.end() && sharers->second.size() >= kLeastSharers ? key : std::nullopt;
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
  if (const std::optional<Key> key = copy_key(failure)) {
    return *key;
  }
  const bool is_operator = !failure.op.name.empty();
  if (is_operator && has_invalid_inputs(failure.id) && failure.outcome == Outcome::fail) {
    return {Kind::operators, failure.op.group};
  }
  std::optional<Key> kernel = is_operator ? std::optional(group_key(failure)) : std::nullopt;
  for (size_t index = 0; !kernel && rests_on_kernels(failure) && index < failure.op.through.size(); ++index) {
    if (const auto wrong = wrong_kernels_.find(family_of(failure.op.through[index]));
        wrong != wrong_kernels_.end()) {
      kernel = wrong->second;
    }
  }
  const std::optional<Key> error = shared_error_key(failure);
  // The cases that call one kernel all meet its error.
  const bool is_one_kernels = error && kernel && kernel->kind == Kind::kernel &&
                              std::ranges::count_if(sharers_.at(*error), [](const std::string& name) {
                                return is_operator_name(name);
                              }) == 1;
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

  std::vector<std::pair<Key, Cause>> found;
  std::map<Key, size_t> by_key;
  std::unordered_map<std::string_view, size_t> by_case;
  for (const Result* failure : failures) {
    const Key key = finder.key_of(*failure);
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
    cause.advice = advice_for(run, example);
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
