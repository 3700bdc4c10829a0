#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/base/json_fields.h"
#include "harness/base/json_input.h"
#include "harness/base/text.h"
#include "harness/results/run.h"
#include "harness/results/workloads.h"

namespace conform {
namespace {

using Json = nlohmann::json;
using json_fields::named;
using json_fields::read;
using json_fields::read_optional;

Json requirement_json(const Requirement& requirement) {
  return {{"slug", requirement.slug},
          {"area", requirement.area},
          {"level", name_of(requirement.level)},
          {"profile", name_of(requirement.profile)},
          {"statement", requirement.statement},
          {"why", requirement.why},
          {"symbol", requirement.symbol},
          {"advice", requirement.advice},
          {"reference", requirement.reference}};
}

Requirement read_requirement(const Json& json) {
  Requirement requirement;
  read(json, "slug", requirement.slug);
  read(json, "area", requirement.area);
  read(json, "level", requirement.level);
  read(json, "profile", requirement.profile);
  read(json, "statement", requirement.statement);
  read_optional(json, "why", requirement.why);
  read_optional(json, "symbol", requirement.symbol);
  read_optional(json, "advice", requirement.advice);
  read_optional(json, "reference", requirement.reference);
  return requirement;
}

template <typename Value>
Json by_profile(const std::map<Profile, Value>& values) {
  Json json = Json::object();
  for (const auto& [profile, value] : values) {
    json[name_of(profile)] = value;
  }
  return json;
}

template <typename Value>
void read_by_profile(const Json& json, const char* key, std::map<Profile, Value>& values) {
  std::map<std::string, Value> by_name;
  read(json, key, by_name);
  for (const auto& [name, value] : by_name) {
    values[named<Profile>(name, "profile")] = value;
  }
}

Json review_json(const BaselineReview& review) {
  Json json = {{"file", review.file},
               {"fingerprint", review.fingerprint},
               {"changes", Json::object()},
               {"remarks", Json::object()},
               {"unmatched", review.unmatched}};
  for (const auto& [id, change] : review.changes) {
    json["changes"][id] = {{"change", name_of(change.change)}, {"message", change.message}};
  }
  for (const auto& [id, note] : review.notes) {
    json["remarks"][id] = {{"reason", note.reason}, {"link", note.link}};
  }
  return json;
}

BaselineReview read_review(const Json& json) {
  BaselineReview review;
  read(json, "file", review.file);
  read(json, "fingerprint", review.fingerprint);
  read(json, "unmatched", review.unmatched);
  for (const auto& [id, entry] : json.at("changes").items()) {
    read(entry, "change", review.changes[id].change);
    read(entry, "message", review.changes[id].message);
  }
  for (const auto& [id, entry] : json.at("remarks").items()) {
    read(entry, "reason", review.notes[id].reason);
    read(entry, "link", review.notes[id].link);
  }
  return review;
}

Json workloads_json(const Run& run) {
  Json list = Json::array();
  for (const WorkloadSummary& summary : summarize_workloads(run)) {
    Json missing = Json::array();
    for (const auto& [name, uses] : summary.missing) {
      missing.push_back({{"operator", name}, {"uses", uses}});
    }
    list.push_back(
        {{"name", summary.name},
         {"verdict", summary.verdict()},
         {"uses", summary.uses},
         {"checked", summary.checked},
         {"fell_back", summary.fell_back},
         {"missing", missing},
         {"first_wrong", summary.first_wrong == nullptr ? Json() : Json(summary.first_wrong->id)}});
  }
  return list;
}

Json shard_json(const Run& run) {
  const std::optional<Shard>& shard = run.selection.shard;
  return shard ? Json{{"number", shard->number}, {"count", shard->count}, {"positions", run.positions}}
               : Json();
}

void read_shard(const Json& json, Run& run) {
  Shard& shard = run.selection.shard.emplace();
  read(json, "number", shard.number);
  read(json, "count", shard.count);
  read(json, "positions", run.positions);
  if (shard.number < 1 || shard.number > shard.count || run.positions.size() != run.results.size()) {
    throw InputError("'shard' does not fit the results");
  }
}

std::vector<std::pair<std::string, Json>> header_of(const Run& run) {
  const Verdict& verdict = run.verdict;
  const Selection& selection = run.selection;
  Json load_failure;
  if (run.load_failure) {
    load_failure = {{"cause", run.load_failure->cause},
                    {"next_step", run.load_failure->next_step},
                    {"evidence", run.load_failure->evidence}};
  }
  return {
      {"format", kReportFormat},
      {"tool_version", run.tool_version},
      {"command", run.command},
      {"started", run.started},
      {"seconds", json_fields::rounded_seconds(run.seconds)},
      {"seed", run.seed},
      {"backend", run.backend},
      {"host", run.host},
      {"selection", Json{{"depth", name_of(selection.depth)},
                         {"only", selection.only},
                         {"skip", selection.skip},
                         {"with", selection.with},
                         {"absent", selection.absent}}},
      {"policy", Json{{"strict", run.policy.strict},
                      {"declared", run.policy.declared},
                      {"require", run.policy.require ? Json(name_of(*run.policy.require)) : Json()}}},
      {"plan", run.plan},
      {"shard", shard_json(run)},
      {"resumed", run.resumed},
      {"baseline", run.baseline ? review_json(*run.baseline) : Json()},
      {"ending", name_of(run.ending)},
      {"ending_message", run.ending_message},
      {"signal", run.signal},
      {"load_failure", load_failure},
      {"verdict", Json{{"gate", name_of(verdict.gate)},
                       {"reasons", verdict.reasons},
                       {"profiles", by_profile(verdict.profiles)},
                       {"profile_gaps", by_profile(verdict.profile_gaps)},
                       {"gating_warnings", verdict.gating_warnings}}},
      {"capabilities", run.capabilities},
      {"unreached", run.unreached ? Json(*run.unreached) : Json()},
      {"workloads", workloads_json(run)},
      {"script_opening", run.script_opening},
  };
}

Json part(const Json& json, const char* key) {
  Json value;
  read(json, key, value);
  return value;
}

void read_options(const Json& json, Run& run) {
  const Json selection = part(json, "selection");
  read(selection, "depth", run.selection.depth);
  read(selection, "only", run.selection.only);
  read(selection, "skip", run.selection.skip);
  read(selection, "with", run.selection.with);
  read_optional(selection, "absent", run.selection.absent);
  const Json policy = part(json, "policy");
  read_optional(policy, "declared", run.policy.declared);
  read(policy, "strict", run.policy.strict);
  if (!part(policy, "require").is_null()) {
    read(policy, "require", run.policy.require.emplace());
  }
  read(json, "seed", run.seed);
}

void read_ending(const Json& json, Run& run) {
  read(json, "ending", run.ending);
  read(json, "ending_message", run.ending_message);
  read(json, "signal", run.signal);
  if (const Json failure = part(json, "load_failure"); !failure.is_null()) {
    LoadFailure& target = run.load_failure.emplace();
    read(failure, "cause", target.cause);
    read(failure, "next_step", target.next_step);
    read(failure, "evidence", target.evidence);
  }
  const Json verdict = part(json, "verdict");
  read(verdict, "gate", run.verdict.gate);
  read(verdict, "reasons", run.verdict.reasons);
  read(verdict, "gating_warnings", run.verdict.gating_warnings);
  read_by_profile(verdict, "profiles", run.verdict.profiles);
  read_by_profile(verdict, "profile_gaps", run.verdict.profile_gaps);
}

void check_format(const Json& format) {
  if (format != kReportFormat) {
    throw InputError("it has format " + one_line(dump_json(format), 40) +
                     ", and this version of openreg-conform reads " + std::to_string(kReportFormat));
  }
}

// Takes each result from the parser as it ends, so that their JSON is never in memory all at once.
Json parse_taking_results(std::istream& input, std::vector<Result>& results) {
  std::string section;
  return Json::parse(input, [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (static_cast<size_t>(depth) > kMaxInputDepth) {
      throw InputError("it is nested deeper than " + counted(kMaxInputDepth, "level"));
    }
    if (depth == 1 && event == Json::parse_event_t::key) {
      section = parsed.get<std::string>();
    } else if (depth == 1 && event == Json::parse_event_t::value && section == "format") {
      check_format(parsed);
    } else if (depth == 2 && event == Json::parse_event_t::object_end && section == "results") {
      try {
        results.push_back(parsed.get<Result>());
      } catch (const InputError& error) {
        throw InputError("/results/" + std::to_string(results.size()) + ": " + error.what());
      }
      return false;
    }
    return true;
  });
}

Run parse_run(std::istream& input) {
  Run run;
  const Json json = parse_taking_results(input, run.results);
  check_format(part(json, "format"));
  if (part(json, "results") != Json::array()) {
    throw InputError("'results' is not a list of objects");
  }
  read(json, "tool_version", run.tool_version);
  read(json, "command", run.command);
  read(json, "started", run.started);
  read(json, "seconds", run.seconds);
  read(json, "backend", run.backend);
  read(json, "host", run.host);
  read(json, "capabilities", run.capabilities);
  read_optional(json, "script_opening", run.script_opening);
  if (!json.value("unreached", Json()).is_null()) {
    read(json, "unreached", run.unreached.emplace());
  }
  read_optional(json, "plan", run.plan);
  read_optional(json, "resumed", run.resumed);
  if (!json.value("shard", Json()).is_null()) {
    read_shard(json["shard"], run);
  }
  if (const Json review = json.value("baseline", Json()); !review.is_null()) {
    run.baseline = read_review(review);
  }
  read_options(json, run);
  read_ending(json, run);
  for (const Json& entry : part(json, "requirements")) {
    const Requirement requirement = read_requirement(entry);
    run.requirements.emplace(requirement.slug, requirement);
  }
  return run;
}

}  // namespace

void serialize_run(const Run& run, const std::function<void(std::string_view)>& write) {
  write("{\n");
  for (const auto& [key, value] : header_of(run)) {
    write("  \"" + key + "\": " + dump_json(value) + ",\n");
  }
  bool is_first = true;
  const auto add_item = [&](const Json& item) {
    write(std::exchange(is_first, false) ? "\n    " : ",\n    ");
    write(dump_json(item));
  };
  write("  \"requirements\": [");
  for (const auto& [slug, requirement] : run.requirements) {
    add_item(requirement_json(requirement));
  }
  write("\n  ],\n  \"results\": [");
  is_first = true;
  for (const Result& result : run.results) {
    Json item = result;
    item["level"] = name_of(run.level_of(result));
    // It would be most of the file, and `unreached` sums it up.
    item.erase("reached");
    add_item(item);
  }
  write("\n  ]\n}\n");
}

std::string serialize_run(const Run& run) {
  std::string text;
  serialize_run(run, [&](std::string_view piece) { text += piece; });
  return text;
}

Run read_run(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path file =
      std::filesystem::is_directory(path, ignored) ? path / "report.json" : path;
  const std::string name = printable(file.string());
  std::ifstream input(file, std::ios::binary);
  if (!input) {
    const std::string reason = std::strerror(errno);
    throw InputError(name + ": cannot be read: " + reason);
  }
  try {
    return parse_run(input);
  } catch (const InputError& error) {
    throw InputError(name + ": not a usable report: " + error.what());
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(name + ": not a usable report: " + one_line(cause.substr(cause.find("] ") + 2)));
  } catch (const std::ios_base::failure& error) {
    throw InputError(name + ": cannot be read: " + error.code().message());
  }
}

}  // namespace conform
