#include "harness/results/merge.h"

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/results/failure_groups.h"
#include "harness/results/repro_names.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;
using Facts = std::vector<std::pair<const char*, std::string>>;

// More than a catalog may hold, and few enough that a damaged position cannot exhaust the memory.
constexpr size_t kMostPositions = 5'000'000;

std::string listed(const std::set<std::string>& words) { return join({words.begin(), words.end()}, ","); }

/// What all shards must agree on, with what is likeliest to explain a difference first.
Facts settings_of(const Run& run) {
  const Selection& selection = run.selection;
  return {{"number of shards", std::to_string(selection.shard->count)},
          {"version of openreg-conform", run.tool_version},
          {"--seed", std::to_string(run.seed)},
          {"--depth", name_of(selection.depth)},
          {"--only", join(selection.only, " ")},
          {"--skip", join(selection.skip, " ")},
          {"--with", listed(selection.with)},
          {"--strict", run.policy.strict ? "on" : "off"},
          {"--require", run.policy.require ? name_of(*run.policy.require) : ""},
          {"--require-workload", join(run.policy.workloads, " ")},
          {"--no-new-fallback", run.policy.no_new_fallback ? "on" : "off"},
          {"declared capabilities", listed(run.policy.declared)},
          {"baseline", run.baseline ? run.baseline->fingerprint : ""}};
}

Facts backend_of(const Run& run) {
  return {{"backend", run.backend.name},
          {"PyTorch", run.host.torch_version},
          {"build of the backend", run.backend.fingerprint},
          {"host", run.host.python_version.empty() ? "native" : "Python"}};
}

/// The facts of the first shard that had them.
class Agreement {
 public:
  void check(const std::string& name, const Facts& facts) {
    if (facts_.empty()) {
      name_ = name;
      facts_ = facts;
    }
    for (size_t index = 0; index < facts.size(); ++index) {
      if (facts[index].second != facts_[index].second) {
        throw InputError("the shards differ in their " + std::string(facts[index].first) + ": " + name_ +
                         " has " + in_quotes(facts_[index].second) + ", and " + name + " has " +
                         in_quotes(facts[index].second));
      }
    }
  }

 private:
  std::string name_;
  Facts facts_;
};

/// Where shards ran the same prerequisite, the result that weighs most stands.
int weight(const Result& result) {
  if (is_fault(result.outcome)) {
    return result.expected ? 5 : 6;
  }
  switch (result.outcome) {
    case Outcome::error:
      return 4;
    case Outcome::blocked:
      return 3;
    case Outcome::pass:
      return 1;
    case Outcome::not_run:
      return 0;
    default:
      return 2;
  }
}

class Merger {
 public:
  void add(const std::string& name, Run shard) {
    if (!shard.selection.shard) {
      throw InputError(name + " is not a shard: it was run without --shard");
    }
    settings_.check(name, settings_of(shard));
    if (!shard.backend.name.empty()) {
      backend_.check(name, backend_of(shard));
    }
    plan_.check(name, {{"cases, config, --env or --launcher", shard.plan}});
    const Shard& which = *shard.selection.shard;
    if (const auto [first, is_new] = names_.emplace(which.number, name); !is_new) {
      throw InputError("shard " + which.text() + " is given twice: " + first->second + " and " + name);
    }
    for (size_t index = 0; index < shard.results.size(); ++index) {
      take(name, shard.positions[index], std::move(shard.results[index]), shard.baseline);
    }
    shard.results = {};
    take_header(std::move(shard));
  }

  Run finish() && {
    Run& run = merged_.value();
    refuse_gaps(run.selection.shard->count);
    run.results.reserve(results_.size());
    for (std::unique_ptr<Result>& result : results_) {
      if (!result) {
        throw InputError("the shards lack case " + std::to_string(run.results.size() + 1) + " of their plan");
      }
      run.results.push_back(std::move(*result));
      result.reset();
    }
    if (run.baseline) {
      run.baseline->changes = std::move(review_.changes);
      run.baseline->notes = std::move(review_.notes);
    }
    run.selection.shard.reset();
    run.positions.clear();
    if (!troubles_.empty() && run.ending != Ending::load_failed) {
      run.ending = Ending::harness_error;
      run.ending_message = troubles_.begin()->second;
      run.signal = 0;
    }
    FailureGroups::assign(run.results);
    ReproNames::assign_all(run.results);
    return std::move(run);
  }

 private:
  void refuse_gaps(uint64_t count) const {
    constexpr size_t most_named = 10;
    Words missing;
    for (uint64_t number = 1; number <= count && missing.size() < most_named; ++number) {
      if (!names_.contains(number)) {
        missing.push_back(Shard{number, count}.text());
      }
    }
    if (!missing.empty()) {
      throw InputError(counted(count - names_.size(), "shard") + " missing: " + join(missing, ", "));
    }
  }

  void take(const std::string& name, size_t position, Result result,
            const std::optional<BaselineReview>& review) {
    if (position >= results_.size() && position < kMostPositions) {
      results_.resize(position + 1);
    }
    if (position >= results_.size() || (results_[position] && results_[position]->id != result.id)) {
      throw InputError(name + " has " + in_quotes(result.id) + " where the plan has another case");
    }
    std::unique_ptr<Result>& slot = results_[position];
    const bool prerequisite = result.prerequisite && (!slot || slot->prerequisite);
    const bool wavers = slot && (is_fault(slot->outcome) != is_fault(result.outcome)) &&
                        (slot->outcome == Outcome::pass || result.outcome == Outcome::pass);
    if (!slot ||
        std::pair(weight(result), !result.prerequisite) > std::pair(weight(*slot), !slot->prerequisite)) {
      if (review) {
        replace(review_.changes, review->changes, result.id);
        replace(review_.notes, review->notes, result.id);
      }
      slot = std::make_unique<Result>(std::move(result));
    }
    slot->prerequisite = prerequisite;
    slot->flaky = slot->flaky || (wavers && slot->id != kCleanExitCase);
  }

  template <typename Map>
  static void replace(Map& target, const Map& source, const std::string& id) {
    target.erase(id);
    if (const auto found = source.find(id); found != source.end()) {
      target.insert(*found);
    }
  }

  void take_header(Run shard) {
    if (shard.ending != Ending::finished) {
      const std::string why = shard.load_failure ? "the backend did not load: " + shard.load_failure->cause
                                                 : shard.ending_message;
      troubles_[shard.selection.shard->number] = "in shard " + shard.selection.shard->text() + ", " + why;
    }
    if (!merged_) {
      merged_ = std::move(shard);
      return;
    }
    if (merged_->backend.name.empty()) {
      std::swap(*merged_, shard);
    }
    Run& run = *merged_;
    for (const char* flag : {"--timeout", "--no-fork"}) {
      if (run.flags.contains(flag) != shard.flags.contains(flag) ||
          (run.flags.contains(flag) && run.flags[flag] != shard.flags[flag])) {
        shard.notes.push_back(std::string("The shards differ in ") + flag + ".");
      }
    }
    std::ranges::copy_if(shard.notes, std::back_inserter(run.notes),
                         [&](const std::string& note) { return std::ranges::count(run.notes, note) == 0; });
    run.seconds += shard.seconds;
    run.resumed += shard.resumed;
    run.started = std::min(run.started, shard.started);
    if (run.script_opening.empty()) {
      run.script_opening = shard.script_opening;
    }
    run.overloads = merge_overloads(run.overloads, shard.overloads);
    if (!run.unreached) {
      run.unreached = shard.unreached;
    } else if (shard.unreached) {
      const std::set<std::string> others(shard.unreached->begin(), shard.unreached->end());
      std::erase_if(*run.unreached, [&](const std::string& name) { return !others.contains(name); });
    }
  }

  Agreement settings_;
  Agreement backend_;
  Agreement plan_;
  std::map<uint64_t, std::string> names_;
  std::map<uint64_t, std::string> troubles_;
  std::vector<std::unique_ptr<Result>> results_;
  BaselineReview review_;
  std::optional<Run> merged_;
};

}  // namespace

Run merge_shards(const Words& names, const std::function<Run(const std::string&)>& read) {
  Merger merger;
  for (const std::string& name : names) {
    merger.add(printable(name), read(name));
  }
  return std::move(merger).finish();
}

}  // namespace conform
