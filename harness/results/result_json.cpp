
#include <array>
#include <cmath>

#include "harness/base/json_fields.h"
#include "harness/results/backend_info.h"
#include "harness/results/result.h"

namespace conform {
namespace {

using Json = nlohmann::json;
using json_fields::read;
using json_fields::read_optional;
using json_fields::text_list;

constexpr std::array<std::pair<const char*, std::string Evidence::*>, 9> kEvidenceFields = {{
    {"step", &Evidence::step},
    {"expected", &Evidence::expected},
    {"found", &Evidence::found},
    {"first", &Evidence::first},
    {"hint", &Evidence::hint},
    {"picture", &Evidence::picture},
    {"signal", &Evidence::signal},
    {"stack", &Evidence::stack},
    {"output", &Evidence::output},
}};

void write_unless_empty(Json& json, const char* key, const std::string& text) {
  if (!text.empty()) {
    json[key] = valid_utf8(text);
  }
}

void write_facts(Json& json, const OperatorFacts& facts) {
  json["operator"] = valid_utf8(facts.name);
  json["calls"] = facts.calls;
  if (facts.route != Route::none) {
    json["route"] = name_of(facts.route);
    json["bare_seconds"] = json_fields::rounded_seconds(facts.bare_seconds);
  }
  for (const auto& [key, list] : {std::pair{"reached", &facts.reached}, {"through", &facts.through}}) {
    if (!list->empty()) {
      json[key] = text_list(*list);
    }
  }
  write_unless_empty(json, "variant", facts.variant);
  write_unless_empty(json, "script", facts.script);
  write_unless_empty(json, "repro", facts.repro);
  write_unless_empty(json, "group", facts.group);
  for (const WorkloadFacts& workload : facts.workload) {
    Json& part = json["workload"] = {{"name", valid_utf8(workload.name)}, {"uses", workload.uses},
                                     {"checked", workload.checked},       {"fell_back", workload.fell_back},
                                     {"missing", Json::object()},         {"position", workload.position}};
    for (const auto& [name, uses] : workload.missing) {
      part["missing"][valid_utf8(name)] = uses;
    }
    write_unless_empty(part, "module", workload.module);
    write_unless_empty(part, "source", workload.source);
  }
}

void read_facts(const Json& json, OperatorFacts& facts) {
  read_optional(json, "operator", facts.name);
  read_optional(json, "calls", facts.calls);
  read_optional(json, "route", facts.route);
  read_optional(json, "bare_seconds", facts.bare_seconds);
  read_optional(json, "reached", facts.reached);
  read_optional(json, "through", facts.through);
  read_optional(json, "variant", facts.variant);
  read_optional(json, "script", facts.script);
  read_optional(json, "repro", facts.repro);
  read_optional(json, "group", facts.group);
  if (const auto part = json.find("workload"); part != json.end()) {
    WorkloadFacts& workload = facts.workload.emplace_back();
    read_optional(*part, "name", workload.name);
    read_optional(*part, "uses", workload.uses);
    read_optional(*part, "checked", workload.checked);
    read_optional(*part, "fell_back", workload.fell_back);
    read_optional(*part, "missing", workload.missing);
    read_optional(*part, "position", workload.position);
    read_optional(*part, "module", workload.module);
    read_optional(*part, "source", workload.source);
  }
}

}  // namespace

void to_json(Json& json, const Evidence& evidence) {
  json = Json::object();
  for (const auto& [key, field] : kEvidenceFields) {
    write_unless_empty(json, key, evidence.*field);
  }
}

void from_json(const Json& json, Evidence& evidence) {
  evidence = Evidence();
  for (const auto& [key, field] : kEvidenceFields) {
    read_optional(json, key, evidence.*field);
  }
}

void to_json(Json& json, const Result& result) {
  json = Json::object();
  json["id"] = valid_utf8(result.id);
  json["area"] = valid_utf8(result.area);
  json["requirement"] = valid_utf8(result.requirement);
  json["outcome"] = name_of(result.outcome);
  json["expected"] = result.expected;
  json["waived"] = result.waived;
  json["flaky"] = result.flaky;
  json["checks"] = result.checks;
  json["seconds"] = json_fields::rounded_seconds(result.seconds);
  json["message"] = valid_utf8(result.message);
  json["rerun"] = valid_utf8(result.rerun);
  write_unless_empty(json, "cause", result.cause);
  write_unless_empty(json, "opt_in", result.opt_in);
  if (result.skip != SkipKind::none) {
    json["skip"] = name_of(result.skip);
  }
  if (result.prerequisite) {
    json["prerequisite"] = true;
  }
  if (result.evidence != Evidence()) {
    json["evidence"] = result.evidence;
  }
  if (!result.ran_after.empty()) {
    json["ran_after"] = text_list(result.ran_after);
  }
  if (!result.op.name.empty()) {
    write_facts(json, result.op);
  }
}

void from_json(const Json& json, Result& result) {
  result = Result();
  read(json, "id", result.id);
  read(json, "outcome", result.outcome);
  read_optional(json, "area", result.area);
  read_optional(json, "requirement", result.requirement);
  read_optional(json, "skip", result.skip);
  read_optional(json, "expected", result.expected);
  read_optional(json, "waived", result.waived);
  read_optional(json, "flaky", result.flaky);
  read_optional(json, "prerequisite", result.prerequisite);
  read_optional(json, "checks", result.checks);
  read_optional(json, "seconds", result.seconds);
  read_optional(json, "message", result.message);
  read_optional(json, "rerun", result.rerun);
  read_optional(json, "cause", result.cause);
  read_optional(json, "evidence", result.evidence);
  read_optional(json, "ran_after", result.ran_after);
  read_optional(json, "opt_in", result.opt_in);
  read_facts(json, result.op);
}

void to_json(Json& json, const RuntimeInfo& host) {
  json = Json::object();
  json["torch_version"] = valid_utf8(host.torch_version);
  json["python_version"] = valid_utf8(host.python_version);
  json["executable"] = valid_utf8(host.executable);
}

void from_json(const Json& json, RuntimeInfo& host) {
  host = RuntimeInfo();
  read(json, "torch_version", host.torch_version);
  read_optional(json, "python_version", host.python_version);
  read_optional(json, "executable", host.executable);
}

void to_json(Json& json, const BackendInfo& backend) {
  json = Json::object();
  json["name"] = valid_utf8(backend.name);
  json["sources"] = text_list(backend.sources);
  json["device_count"] = backend.device_count;
  json["supplied"] = text_list(backend.supplied);
  write_unless_empty(json, "fingerprint", backend.fingerprint);
}

void from_json(const Json& json, BackendInfo& backend) {
  backend = BackendInfo();
  read(json, "name", backend.name);
  read_optional(json, "sources", backend.sources);
  read_optional(json, "device_count", backend.device_count);
  read_optional(json, "supplied", backend.supplied);
  read_optional(json, "fingerprint", backend.fingerprint);
}

}  // namespace conform
