#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "harness/base/json_fields.h"
#include "harness/base/json_shape.h"
#include "harness/results/causes.h"
#include "harness/results/run.h"
#include "harness/results/workloads.h"

namespace conform {

// The parts of the file that Run holds in another shape, or not at all.

struct ShardRecord {
  uint64_t number = 1;
  uint64_t count = 1;
  std::vector<size_t> positions;
};

struct MissingRecord {
  std::string name;
  int64_t uses = 0;
};

struct WorkloadRecord {
  WorkloadSummary summary;
  std::string verdict;
  std::vector<MissingRecord> missing;
  std::optional<std::string> first_wrong;
};

struct CauseRecord {
  Cause cause;
  std::string example;
  std::vector<std::string> cases;
};

struct RunRecords {
  int format = kReportFormat;
  std::optional<ShardRecord> shard;
  std::vector<WorkloadRecord> workloads;
  std::vector<CauseRecord> causes;
};

CONFORM_JSON_FIELDS(ShardRecord) {
  fields.required("number", self.number);
  fields.required("count", self.count);
  fields.required("positions", self.positions, "Where each result stands in the plan of all shards.");
}

CONFORM_JSON_FIELDS(MissingRecord) {
  fields.required("operator", self.name);
  fields.required("uses", self.uses);
}

CONFORM_JSON_FIELDS(WorkloadRecord) {
  fields.required("name", self.summary.name);
  fields.required("verdict", self.verdict, "runs, wrong, cannot run or unknown.");
  fields.required("uses", self.summary.uses);
  fields.required("checked", self.summary.checked);
  fields.optional("computing", self.summary.computing, "The checked uses that are no views or copies.");
  fields.required("fell_back", self.summary.fell_back);
  fields.optional("scaled", self.summary.scaled);
  fields.optional("merged", self.summary.merged);
  fields.required("missing", self.missing);
  fields.required("first_wrong", self.first_wrong, "The id of its case.");
}

CONFORM_JSON_FIELDS(CauseRecord) {
  fields.required("title", self.cause.title);
  fields.required("symbol", self.cause.symbol);
  fields.required("advice", self.cause.advice);
  fields.required("example", self.example, "The case that shows it most directly.");
  fields.required("known", self.cause.is_known, "The baseline expects all its failures.");
  fields.required("failed", self.cause.failed);
  fields.required("cases", self.cases, "The failed ones, and then those that they block.");
}

CONFORM_JSON_FIELDS(OverloadGroup) {
  fields.required("status", self.status);
  fields.required("reason", self.reason);
  fields.required("counted", self.counted,
                  "CUDA has a kernel for them, so they count toward the share reached.");
  fields.required("operators", self.operators);
}

CONFORM_JSON_FIELDS(Requirement) {
  fields.required("slug", self.slug);
  fields.required("area", self.area);
  fields.required("level", self.level);
  fields.required("profile", self.profile);
  fields.required("statement", self.statement);
  fields.optional("why", self.why);
  fields.optional("symbol", self.symbol);
  fields.optional("advice", self.advice);
  fields.optional("reference", self.reference);
  fields.unless_empty("optional", self.optional, "A backend may lack the feature, and keep its profiles.");
  fields.unless_empty("explained_by", self.explained_by, "Requirements whose failure makes it fail too.");
  fields.unless_empty("needed_by", self.needed_by, "The frameworks that call it.");
  fields.unless_empty("detects", self.detects,
                      "Its cases only detect capabilities, so no headline counts it.");
}

CONFORM_JSON_FIELDS(Selection) {
  fields.required("depth", self.depth);
  fields.required("only", self.only);
  fields.required("skip", self.skip);
  fields.required("with", self.with);
  fields.optional("absent", self.absent, "Capabilities that the config declares absent.");
  fields.unless_empty("budget", self.budget, "The seconds of --budget.");
}

CONFORM_JSON_FIELDS(GatePolicy) {
  fields.required("strict", self.strict);
  fields.required("require", self.require);
  fields.optional("declared", self.declared, "Capabilities that the config declares present.");
  fields.unless_empty("workloads", self.workloads, "The globs of --require-workload.");
  fields.unless_empty("no_new_fallback", self.no_new_fallback);
}

CONFORM_JSON_FIELDS(BaselineChange) {
  fields.required("change", self.change);
  fields.required("message", self.message);
}

CONFORM_JSON_FIELDS(Note) {
  fields.required("reason", self.reason);
  fields.required("link", self.link);
}

CONFORM_JSON_FIELDS(BaselineReview) {
  fields.required("file", self.file);
  fields.required("fingerprint", self.fingerprint);
  fields.required("changes", self.changes,
                  "By case. All fail the gate but unchecked, and fell_back without no_new_fallback.");
  fields.required("remarks", self.notes, "By case: the reason and link of its entry. Untrusted text.");
  fields.required("unmatched", self.unmatched, "The patterns that match no case, each with a message.");
}

CONFORM_JSON_FIELDS(LoadFailure) {
  fields.required("cause", self.cause);
  fields.required("next_step", self.next_step);
  fields.required("evidence", self.evidence);
}

CONFORM_JSON_FIELDS(Verdict) {
  fields.required("gate", self.gate);
  fields.required("reasons", self.reasons, "Why the gate did not pass.");
  fields.unless_empty("notes", self.notes, "What it did not judge, or judged on other terms.");
  fields.required("profiles", self.profiles);
  fields.required("profile_gaps", self.profile_gaps, "Why each unmet profile is not met.");
  fields.required("gating_warnings", self.gating_warnings,
                  "Failed should cases that gate because they block a must case.");
}

namespace {

using Json = nlohmann::json;

/// All but the two long lists, which are written and read item by item.
void header_fields(auto& self, RunRecords& records, auto fields) {
  fields.required("format", records.format);
  fields.required("tool_version", self.tool_version);
  fields.required("command", self.command, "As a shell would take it.");
  fields.unless_empty("label", self.label, "The build's name, from --label.");
  fields.required("started", self.started, "ISO 8601, UTC.");
  fields.required("seconds", self.seconds);
  fields.required("seed", self.seed);
  fields.unless_empty("generator", self.generator, "The version of the calls that operator cases make.");
  fields.required("backend", self.backend);
  fields.required("host", self.host);
  fields.required("selection", self.selection);
  fields.required("policy", self.policy);
  fields.unless_empty("precision", self.precision, "What the config declares, in words.");
  fields.unless_empty("flags", self.flags, "Those that bear on the verdict, with their values.");
  fields.unless_empty("notes", self.notes, "Those of the verdict's notes that do not come from the results.");
  fields.unless_empty("workload_cases", self.workload_cases, "How many each workload has, planned or not.");
  fields.optional("plan", self.plan, "A fingerprint of the cases and settings. Shards share it.");
  fields.optional("shard", records.shard);
  fields.optional("resumed", self.resumed, "How many results came from an earlier try.");
  fields.optional("baseline", self.baseline);
  fields.required("ending", self.ending);
  fields.required("ending_message", self.ending_message);
  fields.required("signal", self.signal, "What interrupted the run, or 0.");
  fields.required("load_failure", self.load_failure);
  fields.required("verdict", self.verdict);
  fields.optional("causes", records.causes, "The most important first. Every failed case is in one.");
  fields.required("capabilities", self.capabilities,
                  "Each capability of the catalog, and the id of the case that detects it.");
  fields.optional("unreached", self.unreached,
                  "The ATen overloads that need a backend kernel and that no call reached. Null when no "
                  "operator case ran.");
  fields.optional("overloads", self.overloads,
                  "Every overload of ATen and of the backend, by what the run saw of it. Empty when no "
                  "operator case ran.");
  fields.optional("workloads", records.workloads,
                  "What the results show of each recorded program. Uses count its calls, repeats included.");
  fields.when(self.shadow.has_value(), "shadow", self.shadow, "Of a run of `shadow`.");
  fields.optional("script_opening", self.script_opening,
                  "The Python that each result's script needs before it.");
}

RunRecords records_of(const Run& run) {
  RunRecords records;
  if (const std::optional<Shard>& shard = run.selection.shard) {
    records.shard = {shard->number, shard->count, run.positions};
  }
  for (const WorkloadSummary& summary : summarize_workloads(run)) {
    WorkloadRecord& record = records.workloads.emplace_back(WorkloadRecord{summary, summary.verdict()});
    for (const auto& [name, uses] : summary.missing) {
      record.missing.push_back({name, uses});
    }
    if (summary.first_wrong != nullptr) {
      record.first_wrong = summary.first_wrong->id;
    }
  }
  for (const Cause& cause : find_causes(run)) {
    CauseRecord& record = records.causes.emplace_back(CauseRecord{cause, cause.example->id});
    std::ranges::transform(cause.cases, std::back_inserter(record.cases), &Result::id);
  }
  return records;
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
  Json format;
  Json other_results;
  json_fields::read(json, "format", format);
  check_format(format);
  json_fields::read(json, "results", other_results);
  if (other_results != Json::array()) {
    throw InputError("'results' is not a list of objects");
  }
  RunRecords records;
  header_fields(run, records, json_fields::reader(json));
  if (const std::optional<ShardRecord>& shard = records.shard) {
    if (shard->number < 1 || shard->number > shard->count || shard->positions.size() != run.results.size()) {
      throw InputError("'shard' does not fit the results");
    }
    run.selection.shard = {shard->number, shard->count};
    run.positions = shard->positions;
  }
  std::vector<Requirement> requirements;
  json_fields::read(json, "requirements", requirements);
  for (const Requirement& requirement : requirements) {
    run.requirements.emplace(requirement.slug, requirement);
  }
  return run;
}

}  // namespace

void serialize_run(const Run& run, const std::function<void(std::string_view)>& write) {
  write("{\n");
  RunRecords records = records_of(run);
  header_fields(run, records, json_fields::writer([&](const std::string& key, const Json& value) {
                  write("  \"" + key + "\": " + dump_json(value) + ",\n");
                }));
  bool is_first = true;
  const auto add_item = [&](const Json& item) {
    write(std::exchange(is_first, false) ? "\n    " : ",\n    ");
    write(dump_json(item));
  };
  write("  \"requirements\": [");
  for (const auto& [slug, requirement] : run.requirements) {
    add_item(requirement);
  }
  write("\n  ],\n  \"results\": [");
  is_first = true;
  for (const Result& result : run.results) {
    Json item = result;
    item["level"] = name_of(run.level_of(result));
    // It would be most of the file, and `overloads` sums it up.
    item.erase("reached");
    add_item(item);
  }
  write("\n  ]\n}\n");
}

Json report_schema() {
  Json schema = {
      {"$schema", kSchemaDialect},
      {"title", "openreg-conform report.json"},
      {"description",
       "One run. Keys may be added within a format, so readers should ignore those they do not know."}};
  Run run;
  RunRecords records;
  std::vector<Requirement> requirements;
  auto fields = json_fields::describer(schema);
  header_fields(run, records, fields);
  fields.required("requirements", requirements, "All of the catalog's, selected or not.");
  fields.required("results", run.results, "One for each planned case, in plan order.");
  schema["properties"]["format"] = {{"const", kReportFormat}};
  Level level = Level::must;
  json_fields::describer(schema["properties"]["results"]["items"]).required("level", level);
  return schema;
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
