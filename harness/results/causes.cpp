#include "harness/results/causes.h"

#include <algorithm>
#include <unordered_map>

#include "harness/base/text.h"
#include "harness/results/advice.h"
#include "harness/results/cause_finder.h"
#include "harness/results/error_words.h"
#include "harness/results/failure_groups.h"

namespace conform {
namespace {

using Kind = CauseFinder::Kind;
using Key = CauseFinder::Key;

constexpr const char* kAdviceOnRefusals =
    "Refuse with TORCH_CHECK_NOT_IMPLEMENTED, which counts as unsupported, or list the wording under "
    "'refusals' in the config.";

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
                    // Of those, the earliest case rests on the fewest others.
                    key.kind == Kind::second_device ? 0 : failure.op.through.size());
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
    case Kind::second_device:
      return "many cases fail only with the second device";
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
